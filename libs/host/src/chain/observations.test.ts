import { MessageAddedEvent } from 'hookbus';
import { DEFAULT_SETTINGS } from 'hookbus/internal/contract';
import { expect, test } from 'vitest';
import { Chain } from './chain.js';

test('events that wait behind a store that never answers fail with it, and are not each given a timeout', async () => {
  let tries = 0;
  const spec = {
    ...DEFAULT_SETTINGS,
    service: 'audit',
    name: 'log',
    kind: 'observer',
    event: 'MessageAdded',
    timeoutMs: 20,
  };
  const run = () => {
    tries++;
    return new Promise(() => {});
  };
  const source = { open: async () => ({ hooks: [{ spec, remote: true, run }], close: async () => {} }) };
  const context = { agent: 'a', sessionId: 's', invocationId: 'i', attributes: {} };
  const chain = await Chain.open({
    sources: [source],
    context,
    conversation: {},
    signal: new AbortController().signal,
  });

  const message = { role: 'user', content: [] };
  for (let count = 0; count < 50; count++) await chain.fire(MessageAddedEvent, { message, history: [] });
  await chain.close();

  expect(chain.failure).toMatchObject({ code: 'timeout', service: 'audit' });
  expect(tries).toBeLessThan(10);
});
