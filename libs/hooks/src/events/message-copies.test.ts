import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isSame } from '../data/reconcile.js';
import { copy } from '../data/value.js';
import { copyMessage, isSameMessage } from './message-copies.js';

const word = fc.constantFrom('a', 'b', '');
const plain = (shape, requiredKeys = Object.keys(shape)) => fc.record(shape, { requiredKeys, noNullPrototype: true });
const resultBlock = fc.oneof(plain({ text: word }), plain({ json: plain({ n: word }) }));
const block = fc.oneof(
  plain({ text: word }),
  plain({ toolUse: plain({ toolUseId: word, name: word, input: plain({ path: word }) }) }),
  plain({
    toolResult: plain(
      {
        toolUseId: word,
        status: fc.constantFrom('success', 'error'),
        content: fc.array(resultBlock, { maxLength: 2 }),
      },
      ['toolUseId', 'content'],
    ),
  }),
  plain({ image: plain({ format: word, source: plain({ bytes: fc.uint8Array({ maxLength: 2 }) }) }) }),
);
const message = plain({ role: fc.constantFrom('user', 'assistant'), content: fc.array(block, { maxLength: 3 }) });

function objectsIn(value) {
  return typeof value === 'object' ? [value, ...Object.values(value).flatMap(objectsIn)] : [];
}

test('a copy is equal to its message, and shares no object with it', () => {
  fc.assert(
    fc.property(message, (original) => {
      const own = copyMessage(original);
      expect(own).toStrictEqual(copy(original));
      expect(objectsIn(own).filter((part) => objectsIn(original).includes(part))).toEqual([]);
    }),
    { seed: 1 },
  );
});

test('a copy keeps the order of keys', () => {
  const content = [{ toolUse: { input: { b: 1, a: 2 }, name: 'n', toolUseId: 'id' } }];
  for (const original of [
    { role: 'assistant', content },
    { content, role: 'assistant' },
  ]) {
    expect(JSON.stringify(copyMessage(original))).toBe(JSON.stringify(original));
  }
});

test('after any edit it agrees with the general comparison', () => {
  const edit = fc.tuple(
    fc.nat(),
    fc.nat(),
    fc.constantFrom('set', 'add', 'delete', 'rename'),
    fc.constantFrom('a', 'z', undefined, null),
  );
  fc.assert(
    fc.property(message, edit, (original, [where, which, how, value]) => {
      const draft = copyMessage(original);
      const parts = objectsIn(draft).filter((part) => !(part instanceof Uint8Array));
      const target = parts[where % parts.length];
      const key = Object.keys(target)[which % Object.keys(target).length] ?? '0';
      if (how === 'add' || how === 'rename') target.extra = how === 'add' ? value : target[key];
      if (how === 'delete' || how === 'rename') delete target[key];
      if (how === 'set') target[key] = value;
      expect(isSameMessage(original, draft)).toBe(isSame(original, draft));
    }),
    { seed: 1, numRuns: 3000 },
  );
});
