import { expect, onTestFinished, test, vi } from 'vitest';
import { Pace } from './pace.js';

function oneAmong(streams: number): Pace {
  vi.useFakeTimers();
  const paces = Array.from({ length: streams }, () => new Pace());
  onTestFinished(() => {
    for (const pace of paces) pace.end();
    vi.useRealTimers();
  });
  return paces[0];
}

test.for([
  [1000, 0, 100],
  [100, 10, 40],
  [200, 300, 0],
  [10, 0, 0],
])('among %i streams, a hop of %i ms is followed by a rest of %i ms', async ([streams, hopMs, restMs]) => {
  const pace = oneAmong(streams);
  const started = Date.now();
  await Promise.all([pace.rest(hopMs), vi.runAllTimersAsync()]);
  expect(Date.now() - started).toBe(restMs);
});

test("a reply's end waits for no rest", async () => {
  const pace = oneAmong(200);
  const resting = pace.rest(0);
  pace.hurry();
  await resting;
  expect([vi.getTimerCount(), pace.rest(0)]).toEqual([0, undefined]);
});
