import fc from 'fast-check';
import { MAX_NESTING } from 'hookbus/internal/values';
import { expect, test } from 'vitest';
import { readToolInput } from './tool-input.js';

const nested = (levels) => `{"a":${'['.repeat(levels - 1)}${']'.repeat(levels - 1)}}`;

test.each([
  '{"n":9007199254740991,"m":-9007199254740992}',
  '{"n":6.022e23,"m":1E+300,"third":0.33333333333333333333333}',
  '{"n":100000000000000000000}',
  '{"9007199254740993":"\\" 9007199254740993 \\\\","ok":true,"not":false}',
  `{"text":"${'['.repeat(100)}"}`,
  '{"half":"\\ud800","zero":-0}',
  nested(MAX_NESTING),
])('reads %s', (json) => {
  expect(readToolInput(json)).toEqual({ input: JSON.parse(json) });
});

test.each([
  ['{"path":"/tm', 'cut off'],
  ['{}{}', 'not valid JSON'],
  ['[1]', 'not a JSON object'],
  ['null', 'not a JSON object'],
  ['{"n":9007199254740993}', 'too large'],
  ['{"s":"\\\\","n":[-9007199254740993]}', 'too large'],
  ['{"n":9007199254740993.0}', 'too large'],
  ['{"n":9.007199254740993e15}', 'too large'],
  ['{"n":18446744073709551616}', 'too large'],
  ['{"n":18446744073709552000}', 'too large'],
  ['{"n":1e400}', 'too large'],
  [nested(MAX_NESTING + 1), 'nested'],
])('refuses %s', (json, problem) => {
  expect(readToolInput(json)).toEqual({ input: {}, problem: expect.stringContaining(problem) });
});

test('takes no input as {}', () => {
  expect(readToolInput(' ')).toEqual({ input: {} });
});

test('keeps __proto__ as a key', () => {
  expect(Object.entries(readToolInput('{"__proto__":{"admin":true}}').input)).toEqual([['__proto__', { admin: true }]]);
});

test('copes with very long and very deep input', () => {
  expect(readToolInput(JSON.stringify({ text: '\n'.repeat(1_000_000) })).problem).toBeUndefined();
  expect(readToolInput(nested(200_000)).problem).toContain('nested');
});

test('refuses too many values before it parses them', () => {
  const cutOff = `{"rows":[${'{},'.repeat(3_000_000)}`;
  expect(readToolInput(cutOff)).toEqual({ input: {}, problem: expect.stringContaining('more than 500000 values') });
});

test('an integer is exact or refused', () => {
  fc.assert(
    fc.property(fc.bigInt(-(2n ** 56n), 2n ** 56n), (integer) => {
      const { input, problem } = readToolInput(`{"n":${integer}}`);
      const exact = !problem && BigInt(input.n) === integer && String(input.n) === String(integer);
      const rightlyRefused = Boolean(problem) && !Number.isSafeInteger(Number(integer));
      expect(exact || rightlyRefused).toBe(true);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
