const MIB = 2 ** 20;
const content = ({ definitionsJson = '', shared = [], ...fields }) => ({
  json: '{}',
  definitionsJson: Buffer.from(definitionsJson),
  attachments: [],
  shared: shared.map((field) => ({ base: '', name: '', ...field })),
  digests: ['digest'],
  ...fields,
});
const nested = (depth) => `${'['.repeat(depth)}${']'.repeat(depth)}`;
const emptyObjects = (count) => `[${'{},'.repeat(count - 1)}{}]`;
const holding = (count) => `{"role":"user","content":[{"guardContent":{"all":${emptyObjects(count)}}}]}`;
const message = (text) => JSON.stringify({ role: 'user', content: [{ text }] });

/** Content past a limit. */
export const EXCESSES = {
  'nesting just past the limit': () => content({ json: `{"notes":${nested(200)}}` }),
  'millions of levels of nesting': () => content({ json: `{"notes":${nested(4 * MIB)}}` }),
  'three million values': () => content({ json: `{"notes":{"all":${emptyObjects(3_000_000)}}}` }),
  'three million values in a message': () =>
    content({ definitionsJson: `[[-1,${holding(3_000_000)}]]`, shared: [{ path: 'messages', runs: [-1, 1] }] }),
  'many values in one message, named a hundred times': () =>
    content({
      definitionsJson: `[[-1,${holding(100_000)}]]`,
      shared: [{ path: 'messages', runs: Array.from({ length: 100 }, () => [-1, 1]).flat() }],
    }),
  'three million attachments': () => content({ attachments: Array(3_000_000).fill({ id: 0, data: new Uint8Array() }) }),
  'a run of two billion ids': () =>
    content({ definitionsJson: `[[-1,${message('x')}]]`, shared: [{ path: 'messages', runs: [-1, 2 ** 31 - 1] }] }),
  'one large message, named thousands of times': () =>
    content({
      definitionsJson: `[[-1,${message('x'.repeat(MIB))}]]`,
      shared: [{ path: 'messages', runs: Array.from({ length: 5000 }, () => [-1, 1]).flat() }],
    }),
  'one wide message, named thousands of times': () =>
    content({
      definitionsJson: `[[-1,{"role":"user","content":[${Array(20_000).fill('{"text":"x"}').join()}]}]]`,
      shared: [{ path: 'messages', runs: Array.from({ length: 5000 }, () => [-1, 1]).flat() }],
    }),
  'one attachment, named thousands of times': () =>
    content({
      json: `{"notes":{"all":[${Array(5000).fill(`{"$attachment":-1}`).join()}]}}`,
      attachments: [{ id: -1, data: new Uint8Array(MIB) }],
    }),
};
