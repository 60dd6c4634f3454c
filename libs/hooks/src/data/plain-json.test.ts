import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyValue } from '../../../../test/behaviours/random/values.js';
import { encodeJson } from './json-text.js';
import { fromPlainJson, toPlainJson } from './plain-json.js';
import { InvalidValue } from './value.js';

test('any value comes back, but for the sign of zero', () => {
  const unsigned = (value) => encodeJson(value).replaceAll('{"$zero":"-"}', '0');
  const survives = (value) => isDeepStrictEqual(encodeJson(fromPlainJson(toPlainJson(value))), unsigned(value));
  expect(() => fc.assert(fc.property(anyValue, survives), { seed: 1, numRuns: 500 })).not.toThrow();
});

test('escapes only the keys that look like the tag for bytes', () => {
  const value = { file: Buffer.of(1), $ref: '#', $$x: { $zero: '-' }, own: { $bytes: 'AQ==', $$bytes: 2 } };
  const text = '{"file":{"$bytes":"AQ=="},"$ref":"#","$$x":{"$zero":"-"},"own":{"$$bytes":"AQ==","$$$bytes":2}}';
  expect(toPlainJson(value)).toBe(text);
  expect(fromPlainJson(text)).toEqual({ ...value, file: Uint8Array.of(1) });
});

test.for(['{"secret', '{"$bytes":"secret!!"}', '{"$bytes":"AQ==","secret":1}', '{"$bytes":1}', '[1e999]'])(
  'refuses %s, without quoting it',
  (text) => {
    expect(() => fromPlainJson(text)).toThrow(InvalidValue);
    expect(() => fromPlainJson(text)).not.toThrow(/secret/);
  },
);
