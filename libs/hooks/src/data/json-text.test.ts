import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyValue } from '../../../../test/behaviours/random/values.js';
import { decodeJson, encodeJson } from './json-text.js';
import { InvalidValue } from './value.js';

test('any value comes back exactly, even after a trip through UTF-8', () => {
  const survives = (value) => isDeepStrictEqual(decodeJson(Buffer.from(encodeJson(value)).toString()), value);
  expect(() => fc.assert(fc.property(anyValue, survives), { seed: 1, numRuns: 500 })).not.toThrow();
});

test('writes ordinary JSON as it is, and tags only what JSON lacks', () => {
  expect(encodeJson({ a: [1, null], b: Uint8Array.of(1, 2, 3), c: -0, $d: 1 })).toBe(
    '{"a":[1,null],"b":{"$bytes":"AQID"},"c":{"$zero":"-"},"$$d":1}',
  );
});

test('encodes only the part of a buffer that a view covers', () => {
  expect(decodeJson(encodeJson(Uint8Array.of(1, 2, 3, 4).subarray(1, 3)))).toEqual(Uint8Array.of(2, 3));
});

test('keeps bytes out of the text when given somewhere to put them', () => {
  const kept = [];
  const attachments = { attach: (bytes) => kept.push(bytes) - 1, find: (id) => kept[id] };
  const value = [Uint8Array.of(1), { $attachment: 0 }, Uint8Array.of(2)];
  const text = encodeJson(value, attachments);
  expect(text).toBe('[{"$attachment":0},{"$$attachment":0},{"$attachment":1}]');
  expect(decodeJson(text, attachments)).toEqual(value);
});

test.for([
  ['text that is not JSON', '{"secret'],
  ['an unknown tag', '{"$secret":1}'],
  ['a tag beside another key', '{"secret":1,"$zero":"-"}'],
  ['bytes that are not base64', '{"$bytes":"secret!!"}'],
  ['an attachment where there are none', '{"$attachment":0}'],
  ['a number out of range', '[1e999]'],
  ['endless nesting', `${'['.repeat(1000)}${']'.repeat(1000)}`],
])('refuses %s, without quoting it', ([, text]) => {
  expect(() => decodeJson(text)).toThrow(InvalidValue);
  expect(() => decodeJson(text)).not.toThrow(/secret/);
});
