import { expect, onTestFinished, test, vi } from 'vitest';
import { MessageAddedEvent } from '../events/table.js';
import { HookRegistry } from './registry.js';

async function queueFor(observer) {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const registry = new HookRegistry();
  registry.addObserver(MessageAddedEvent, observer);
  const [hook] = (await registry.open()).hooks;
  return (fields) => hook.run({ id: 'id', stepId: 'step', context: {}, fields }, new AbortController().signal);
}

test('refuses events as overloaded once 10,000 are waiting', async () => {
  const send = await queueFor(() => new Promise(() => {}));
  const outcomes = await Promise.all(Array.from({ length: 10_001 }, () => send({})));
  expect(outcomes.slice(-2)).toMatchObject([{ changes: {} }, { failure: { code: 'overloaded' } }]);
});

test('delivers an event as it was queued, whatever its sender does with it next', async () => {
  let deliver;
  const delivered = new Promise((resolve) => (deliver = resolve));
  const send = await queueFor((event) => deliver(event.message));
  const message = { role: 'user', content: [] };
  void send({ message });
  message.role = 'assistant';
  expect(await delivered).toEqual({ role: 'user', content: [] });
});

test('refuses events as overloaded once 256 MiB are waiting', async () => {
  const send = await queueFor(() => new Promise(() => {}));
  const message = { role: 'user', content: [{ text: 'x'.repeat(16 * 2 ** 20) }] };
  const outcomes = await Promise.all(Array.from({ length: 17 }, () => send({ message })));
  expect(outcomes.slice(-2)).toMatchObject([{ changes: {} }, { failure: { code: 'overloaded' } }]);
});

test('keeps the events that it fails on, lets later ones pass, and delivers them once it has recovered', async () => {
  const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warning.mockRestore());
  const delivered = [];
  let failing = [1, 2];
  const send = await queueFor(({ sequence }) => {
    if (failing.includes(sequence)) throw new Error('The disk is full');
    delivered.push(sequence);
  });
  for (const sequence of [1, 2, 3]) await send({ sequence });
  await vi.advanceTimersByTimeAsync(600_000);
  expect([delivered, warning.mock.calls.length]).toEqual([[3], 2]);
  failing = [1];
  await vi.advanceTimersByTimeAsync(60_000);
  expect(delivered).toEqual([3, 2]);
  failing = [];
  await vi.advanceTimersByTimeAsync(600_000);
  expect(delivered).toEqual([3, 2, 1]);
});
