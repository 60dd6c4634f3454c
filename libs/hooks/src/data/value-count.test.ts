import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeJson } from './json-text.js';
import { anyObject, validatedCopy } from './schema.js';
import { countJsonValues, countValues, MAX_BUS_VALUES, MAX_STORED_VALUES, MAX_VALUES } from './value-count.js';

const TOO_LARGE = expect.objectContaining({ code: 'too_large', message: expect.stringContaining('values') });
const zeros = (count) => `[${'0,'.repeat(count - 1)}0]`;

test('a value and its text, however that is spaced, have one count', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.nat(2), (value, spaces) => {
      expect(countJsonValues(JSON.stringify(value, null, spaces))).toBe(countValues(value));
    }),
    { seed: 1 },
  );
  expect(countJsonValues('{"a,[": [ ], "b": ["\\"{,", { }]}')).toBe(5);
});

test('an input may hold as many values as the limit, and not one more', () => {
  const input = (count) => ({ list: Array(count - 2).fill(0) });
  expect(validatedCopy(anyObject, input(MAX_VALUES)).list).toHaveLength(MAX_VALUES - 2);
  expect(() => validatedCopy(anyObject, input(MAX_VALUES + 1))).toThrow(TOO_LARGE);
});

test('text that is too much for the bus is refused before it is parsed, and still opens when it was stored', () => {
  const text = zeros(MAX_BUS_VALUES);
  expect(() => decodeJson(`${text} is not JSON`)).toThrow(TOO_LARGE);
  expect(decodeJson(text, undefined, MAX_STORED_VALUES)).toHaveLength(MAX_BUS_VALUES);
});
