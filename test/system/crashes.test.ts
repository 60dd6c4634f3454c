import { status } from '@grpc/grpc-js';
import { test } from 'vitest';
import { lines } from '../service/client.js';
import { startSystem } from '../service/system.js';

// Most of its time goes to waiting for a dead replica's claim to lapse.
test('two replicas take turns on a conversation, and each is killed once', async ({ expect, onTestFinished }) => {
  const system = await startSystem(onTestFinished);
  let [a, b] = await Promise.all([system.agent(), system.agent()]);
  const say = ({ client }, prompt) => client.invoke({ prompt, sessionId: 's' });

  await say(a, 'one');
  await say(b, 'two');
  const cutShort = say(a, 'call hang');
  await expect.poll(system.journal).toEqual(['ran hang']);
  await a.stop('SIGKILL');
  expect((await cutShort).error.code).toBe(status.UNAVAILABLE);

  expect((await say(b, 'too soon')).error.code).toBe(status.ABORTED);
  a = await system.agent();
  await expect.poll(async () => (await say(b, 'three')).result, { timeout: 30_000, interval: 250 }).toBeDefined();
  await b.stop('SIGKILL');
  await say(a, 'four');

  expect(lines(await a.client.get('s'))).toEqual([
    'one',
    'You said: one',
    'two',
    'You said: two',
    'call hang',
    expect.stringMatching(/^On it.*"name":"hang"/),
    expect.stringContaining('outcome is unknown'),
    'three',
    'You said: three',
    'four',
    'You said: four',
  ]);
  expect(system.journal()).toEqual(['ran hang']);
});
