import fc from 'fast-check';
import { InvalidValue } from 'hookbus/internal/values';
import { expect, test } from 'vitest';
import { fromRuns, toRuns } from './runs.js';

test('any list of ids comes back as it was', () => {
  const roundTrip = fc.property(fc.array(fc.integer({ min: -4, max: 4 }), { maxLength: 40 }), (ids) => {
    expect(fromRuns(toRuns(ids), (id) => id)).toEqual(ids);
  });
  fc.assert(roundTrip, { seed: 1, numRuns: 500 });
});

test('ids that count away from zero take one pair', () => {
  expect(toRuns([0, 1, 2, -1, -2, -3, 7, 7])).toEqual([0, 3, -1, 3, 7, 1, 7, 1]);
});

test('a list past the limit is refused before it is built', () => {
  let found = 0;
  expect(() => fromRuns([1, 2 ** 31 - 1], () => found++)).toThrow(InvalidValue);
  expect(found).toBe(0);
});
