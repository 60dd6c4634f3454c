import { AfterInvocationEvent, BeforeInvocationEvent } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { serveHooks } from 'hookbus/bus';
import { startNats } from 'hookbus/testing';
import { expect, onTestFinished, test } from 'vitest';
import { busOn, echoModel, provider } from './in-process.js';

test("a worker gets the Before event that was still on its way at the caller's abort, and then the After", async () => {
  const nats = await startNats();
  onTestFinished(() => nats.stop());
  const seen = [];
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const pair = provider('pair', (hooks) => {
    for (const type of [BeforeInvocationEvent, AfterInvocationEvent]) {
      hooks.addCallback(type, async ({ context }) => {
        seen.push(`${context.sessionId} ${type.name}`);
        if (context.sessionId === 'busy') await released;
      });
    }
  });
  const connection = { servers: nats.url, namespace: 'hang-ups' };
  const worker = await serveHooks(pair, { ...connection, concurrency: 1 });
  onTestFinished(() => worker.close());
  const bus = await busOn(nats, connection);

  // The first invocation takes the worker's only slot, so the second one's Before event has to queue.
  const busy = new Agent({ model: echoModel(), bus, sessionId: 'busy' }).invoke('hi');
  await expect.poll(() => seen).toHaveLength(1);
  const controller = new AbortController();
  const hangUp = () => {
    controller.abort();
    setTimeout(() => release(), 100);
  };
  const early = provider('early', (hooks) => hooks.addCallback(BeforeInvocationEvent, () => void setImmediate(hangUp)));
  const agent = new Agent({ model: echoModel(), bus, sessionId: 'aborted', hooks: [early] });
  await expect(agent.invoke('hi', { signal: controller.signal })).rejects.toMatchObject({ name: 'AbortError' });
  await busy;
  expect(seen.filter((line) => line.startsWith('aborted'))).toEqual([
    'aborted BeforeInvocation',
    'aborted AfterInvocation',
  ]);
});
