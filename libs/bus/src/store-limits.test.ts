import { expect, test } from 'vitest';
import { readStoreLimits } from './store-limits.js';

test('sizes are read in decimal and binary units', () => {
  expect(readStoreLimits('It', 'conversations=1.5GiB, queue = 500 MB,aside=64Mi,bucket=100000')).toEqual({
    conversations: 1.5 * 2 ** 30,
    queue: 5e8,
    aside: 2 ** 26,
    bucket: 100_000,
  });
});

test.for([
  ['queues=1GB', 'names no stream'],
  ['1GB', 'names no stream'],
  ['queue=1GB,', 'names no stream'],
  ['queue', 'no size'],
  ['queue=-1', 'no size'],
  ['queue=1GB=2GB', 'no size'],
  ['queue=lots', 'no size'],
  ['queue=99999999TB', 'no size'],
  ['queue=256', 'too small'],
  ['queue=1GB,queue=2GB', 'twice'],
] as const)('%s is refused', ([text, problem]) => {
  expect(() => readStoreLimits('It', text)).toThrow(problem);
});
