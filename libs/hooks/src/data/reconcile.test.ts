import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { anyValue } from '../../../../test/behaviours/random/values.js';
import { reconcile } from './reconcile.js';
import { InvalidValue } from './value.js';

const RUNS = { seed: 2, numRuns: 300 };

/** Every object and list in a value. */
function partsOf(value) {
  if (typeof value !== 'object' || value === null) return [];
  return value instanceof Uint8Array ? [value] : [value, ...Object.values(value).flatMap(partsOf)];
}

test('gives back the original itself for an equal draft', () => {
  const property = fc.property(anyValue, (value) => {
    expect(Object.is(reconcile(value, structuredClone(value)), value)).toBe(true);
  });
  fc.assert(property, RUNS);
});

test('equals the draft, shares nothing with it, and keeps the parts that it left alone', () => {
  const property = fc.property(anyValue, anyValue, anyValue, (kept, before, after) => {
    const original = { kept, list: [before, kept] };
    const untouched = structuredClone(original);
    const draft = { kept: structuredClone(kept), list: [after, structuredClone(kept)] };
    const result = reconcile(original, draft);
    expect([isDeepStrictEqual(result, draft), isDeepStrictEqual(original, untouched)]).toEqual([true, true]);
    expect([Object.is(result.kept, kept), Object.is(result.list[1], kept)]).toEqual([true, true]);
    expect(partsOf(result).filter((part) => partsOf(draft).includes(part))).toEqual([]);
  });
  fc.assert(property, RUNS);
});

test('takes a property that is undefined as left out', () => {
  const original = { a: 1 };
  expect(reconcile(original, { a: 1, b: undefined })).toBe(original);
  expect(reconcile(original, { a: undefined })).toStrictEqual({});
});

const circular = {};
circular.self = circular;

test.for([
  ['undefined in a list', [undefined]],
  ['NaN', [Number.NaN]],
  ['a bigint', [1n]],
  ['a function', [() => {}]],
  ['a Map', [new Map()]],
  ['a cycle', [circular]],
])('refuses %s', ([, draft]) => {
  expect(() => reconcile([{}], draft)).toThrow(InvalidValue);
});
