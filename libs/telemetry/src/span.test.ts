import { expect, test } from 'vitest';
import { exportable } from './span.js';

test.each([
  [Number.MAX_VALUE, Number.MAX_SAFE_INTEGER],
  [-(2 ** 64), Number.MIN_SAFE_INTEGER],
  [-20, -20],
  [0.5, 0.5],
  [0, 0],
  [undefined, undefined],
])('%s is exported as %s', (value, exported) => {
  expect(exportable(value)).toBe(exported);
});
