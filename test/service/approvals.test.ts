import { status } from '@grpc/grpc-js';
import { BeforeInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { Agent, SessionManager, tool } from 'hookbus/agent';
import { serveHooks } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { busOn, provider, serve } from './in-process.js';
import { startSystem } from './system.js';

let nats;
beforeAll(async () => {
  nats = await startNats();
});
afterAll(() => nats.stop());

function eraser(expiresInMs?: number) {
  const ran = [];
  const erase = tool({
    name: 'erase',
    description: 'Erases',
    inputSchema: z.object({ force: z.boolean().default(true) }),
    run: (_input, { context }) => void ran.push(context.attributes),
  });
  const asking = provider('approval', (hooks) =>
    hooks.addGuard(BeforeToolCallEvent, (event) => void event.interrupt({ name: 'erase', expiresInMs })),
  );
  const model = new ScriptedModel([{ toolUses: [{ name: 'erase' }] }, 'done']);
  return { ran, options: { model, tools: [erase], hooks: [asking] } };
}

test('a question shows the input that will run and when it expires, and a prompt can be refused meanwhile', async () => {
  const { options, ran } = eraser(3_600_000);
  const { client } = await serve({ ...options, promptDuringPause: 'refuse' }, { bus: await busOn(nats) });
  const { result } = await client.invoke({ prompt: 'Erase', sessionId: 's', attributes: { tenant: 'a' } });
  const [{ id, toolUses, expiresAt }] = result.interrupts;
  expect(toolUses).toMatchObject([{ inputJson: '{"force":true}' }]);
  expect(Date.parse(expiresAt)).toBeGreaterThan(Date.now());

  const { error } = await client.invoke({ prompt: 'Never mind', sessionId: 's' });
  expect(error).toMatchObject({ code: status.FAILED_PRECONDITION, details: expect.stringContaining(id) });
  const answers = [{ interruptId: id, value: { $case: 'json', value: 'true' } }];
  expect((await client.resume({ sessionId: 's', answers, attributes: { tenant: 'b' } })).result.text).toBe('done');
  expect(ran).toEqual([{ tenant: 'a' }]);
});

test('a SessionManager in a worker restores a pause only for an agent that names it', async () => {
  const connection = { servers: nats.url, namespace: 'remote-store' };
  const bus = await busOn(nats, connection);
  for (let replicas = 0; replicas < 3; replicas++) {
    const worker = await serveHooks(new SessionManager({ store: bus.sessions }), connection);
    onTestFinished(() => worker.close());
  }
  const { options, ran } = eraser();
  const agent = (more = {}) => new Agent({ ...options, bus, sessionId: 's', ...more });
  const { interrupts } = await agent().invoke('Erase', { attributes: { tenant: 'a' } });
  const answers = { [interrupts[0].id]: true };

  await expect(agent().resume(answers)).rejects.toMatchObject({ code: 'invalid', service: 'session-manager' });
  const trusting = agent({ pendingWriters: ['session-manager'] });
  expect((await trusting.resume(answers, { attributes: { tenant: 'b' } })).text).toBe('done');
  expect(ran).toEqual([{ tenant: 'a' }]);
});

test("a stored conversation is answered by someone else only with its owner's name", async () => {
  const { options, ran } = eraser();
  const { sessions } = await busOn(nats);
  const agent = new Agent({ ...options, hooks: [...options.hooks, new SessionManager({ store: sessions })] });
  const answers = { [(await agent.invoke('Erase', { identity: 'ada' })).interrupts[0].id]: true };
  await expect(agent.resume(answers, { identity: 'boss' })).rejects.toMatchObject({ cause: { code: 'not_owner' } });
  await agent.resume(answers, { identity: 'boss', owner: 'ada' });
  expect(ran).toHaveLength(1);
});

test('the flags of hookbus agent name a writer of pending, and refuse prompts during a pause', async () => {
  const system = await startSystem(onTestFinished);
  const editor = provider('editor', (hooks) =>
    hooks.addCallback(BeforeInvocationEvent, ({ pending }) => void pending?.offeredTools.push('more'), {
      history: true,
    }),
  );
  const worker = await serveHooks(editor, { servers: system.nats.url });
  onTestFinished(() => worker.close());
  const flags = ['--pending-writer', 'editor', '--prompt-during-pause', 'refuse'];
  const [plain, { client }] = await Promise.all([system.agent(), system.agent(flags), system.worker('approvals')]);

  const { result } = await client.invoke({ prompt: 'call pay', sessionId: 's' });
  expect((await client.invoke({ prompt: 'Never mind', sessionId: 's' })).error.details).toContain('is paused');
  const answers = [{ interruptId: result.interrupts[0].id, value: { $case: 'json', value: 'true' } }];
  expect((await plain.client.resume({ sessionId: 's', answers })).error.details).toContain('--pending-writer editor');
  expect((await client.resume({ sessionId: 's', answers })).result.text).toBe('Result: paid');
});
