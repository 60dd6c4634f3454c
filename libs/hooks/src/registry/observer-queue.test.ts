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
