import { expect, onTestFinished, test, vi } from 'vitest';
import { Outbox, STALL_MS } from './outbox.js';

test('a reader that keeps up may be sent any amount', async () => {
  const controller = new AbortController();
  const write = vi.fn((_message, taken) => queueMicrotask(taken));
  const outbox = new Outbox({ write }, controller);
  const text = 'x'.repeat(2 ** 20);
  for (let count = 0; count < 100; count++) {
    outbox.send({ text });
    await outbox.flush();
  }
  expect(write).toHaveBeenCalledTimes(100);
  expect(controller.signal.aborted).toBe(false);
});

test('a reader that has stalled is cut off, and what waited for it is dropped', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const controller = new AbortController();
  const write = vi.fn();
  const outbox = new Outbox({ write }, controller);
  outbox.send('first');
  outbox.send('second');

  vi.advanceTimersByTime(STALL_MS);
  await outbox.flush();

  expect(controller.signal.reason.code).toBe('slow_reader');
  expect(write.mock.calls.map(([message]) => message)).toEqual(['first']);
});

test('a reader that is behind gets fewer, larger messages, in order, and none that is huge', async () => {
  const written = [];
  const write = (message, taken) => written.push(message) && queueMicrotask(taken);
  const outbox = new Outbox({ write }, new AbortController());
  const join = (earlier, later) => (earlier === 'reset' || later === 'reset' ? undefined : earlier + later);
  const sent = Array.from({ length: 20_000 }, (_, index) => (index === 5000 ? 'reset' : `${index} `));
  for (const message of sent) outbox.send(message, join);
  await outbox.flush();

  expect(written.join('')).toBe(sent.join(''));
  expect(written).toContain('reset');
  expect(written.length).toBeLessThan(30);
  expect(Math.max(...written.map(({ length }) => length))).toBeLessThanOrEqual(16 * 1024);
});

test('a message that cannot be written fails its call', async () => {
  const controller = new AbortController();
  const write = (message, taken) => setImmediate(taken) && JSON.stringify(message);
  const outbox = new Outbox({ write }, controller);
  outbox.send('first');
  outbox.send(1n);
  await outbox.flush();
  expect(controller.signal.reason).toBeInstanceOf(TypeError);
});
