import { DEFAULT_SETTINGS } from 'hookbus/internal/contract';
import { expect, it, onTestFinished, vi } from 'vitest';
import { HookRunner } from './hook-runner.js';

it('stops each hook at its own deadline, in whatever order they came', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const runner = new HookRunner('replica', { concurrency: 8, maxQueue: 0 }, console);
  const hook = { spec: { ...DEFAULT_SETTINGS, name: 'stuck' }, run: () => new Promise(() => {}) };
  const started = performance.now();

  const ends = [2500, 100, 400].map(async (timeoutMs) => {
    await runner.run({ hook, call: {}, trace: {}, deadline: started + timeoutMs });
    return Math.round(performance.now() - started);
  });
  await vi.advanceTimersByTimeAsync(5000);

  expect(await Promise.all(ends)).toEqual([2500, 100, 400]);
  expect(vi.getTimerCount()).toBe(0);
});
