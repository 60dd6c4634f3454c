import { afterEach, expect, it, vi } from 'vitest';
import { ConversationCache, MAX_IDLE_MS } from './conversation-cache.js';

afterEach(() => void vi.useRealTimers());

it('stays within its bound, however many conversations pass', () => {
  const cache = new ConversationCache(100_000);
  for (let index = 0; index < 10_000; index++) cache.take(`session-${index}`, 'id');
  expect(cache.bytes).toBeGreaterThan(90_000);
  expect(cache.bytes).toBeLessThanOrEqual(100_000);
  cache.stop();
});

it('drops a conversation that has been idle too long, with no traffic to prompt it', () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval', 'setTimeout', 'performance'] });
  vi.advanceTimersByTime(1);
  const cache = new ConversationCache(100_000);
  cache.take('session', 'id');
  vi.advanceTimersByTime(MAX_IDLE_MS - 1);
  expect(cache.bytes).toBeGreaterThan(0);
  vi.advanceTimersByTime(60_000);
  expect(cache.bytes).toBe(0);
});

it('does not take back a conversation that was deleted while it was in use', () => {
  const cache = new ConversationCache(100_000);
  const held = cache.take('session', 'id');
  cache.forget('session');
  cache.giveBack('session', held);
  expect(cache.take('session', 'id')).not.toBe(held);
  cache.stop();
});
