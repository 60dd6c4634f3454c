const MIB = 2 ** 20;
const content = ({ definitionsJson = '', ...fields }) => ({
  json: '{}',
  definitionsJson: Buffer.from(definitionsJson),
  attachments: [],
  shared: [],
  ...fields,
});
const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;
const message = (text) => JSON.stringify({ role: 'user', content: [{ text }] });

/** Content past a limit. `id` is the first that its sender may define. */
export const EXCESSES = {
  'nesting just past the limit': () => content({ json: `{"notes":${nested(200)}}` }),
  'millions of levels of nesting': () => content({ json: `{"notes":${nested(4 * MIB)}}` }),
  'a run of two billion ids': (id) =>
    content({ definitionsJson: `[[${id},${message('x')}]]`, shared: [{ path: 'messages', runs: [id, 2 ** 31 - 1] }] }),
  'one large message, named thousands of times': (id) =>
    content({
      definitionsJson: `[[${id},${message('x'.repeat(MIB))}]]`,
      shared: [{ path: 'messages', runs: Array.from({ length: 5000 }, () => [id, 1]).flat() }],
    }),
  'one wide message, named thousands of times': (id) =>
    content({
      definitionsJson: `[[${id},{"role":"user","content":[${Array(20_000).fill('{"text":"x"}').join()}]}]]`,
      shared: [{ path: 'messages', runs: Array.from({ length: 5000 }, () => [id, 1]).flat() }],
    }),
  'one attachment, named thousands of times': (id) =>
    content({
      json: `{"notes":{"all":[${Array(5000).fill(`{"$attachment":${id}}`).join()}]}}`,
      attachments: [{ id, data: new Uint8Array(MIB) }],
    }),
};
