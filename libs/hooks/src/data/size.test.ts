import fc from 'fast-check';
import { expect, test } from 'vitest';
import { estimateTokens, sizeOf } from './size.js';
import { copy } from './value.js';

test('a list has the size of its copy, whatever lists were measured before it', () => {
  const splice = fc.tuple(
    fc.oneof(fc.nat(60), fc.constant(Infinity)),
    fc.nat(3),
    fc.array(fc.string(), { maxLength: 3 }),
  );
  fc.assert(
    fc.property(fc.array(splice), (splices) => {
      let list = Array.from({ length: 40 }, (_, index) => ({ text: 'é'.repeat(index) }));
      for (const [start, count, texts] of splices) {
        list = list.toSpliced(start, count, ...texts.map((text) => ({ text })));
        expect(sizeOf(list)).toBe(sizeOf(copy(list)));
      }
    }),
    { seed: 1 },
  );
});

test('redacted reasoning counts by its length, and not as an attachment', () => {
  const bytes = new Uint8Array(40);
  expect(estimateTokens({ messages: [{ reasoningContent: { redactedContent: bytes } }] })).toBeLessThan(40);
  expect(estimateTokens({ messages: [{ image: { source: { bytes } } }] })).toBeGreaterThan(1000);
});
