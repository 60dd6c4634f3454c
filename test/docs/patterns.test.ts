import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, tool } from 'hookbus/agent';
import { connectBus, serveHooks } from 'hookbus/bus';
import { ModelError, ScriptedModel } from 'hookbus/models';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { writeDocExamples } from '../support/doc-examples.js';
import { startHookbus, startNode } from '../support/processes.js';

let nats;
let folder;

beforeAll(async () => {
  nats = await startNats();
  folder = writeDocExamples();
});

afterAll(async () => {
  rmSync(folder, { recursive: true });
  await nats.stop();
});

const calling = (name, input = {}) => ({ toolUses: [{ name, input }] });

/** An agent whose only hooks are these examples, served over NATS. */
async function agentWith(examples, turns) {
  const where = { servers: nats.url, namespace: randomUUID() };
  for (const example of examples) {
    for (const provider of [(await import(join(folder, `${example}.ts`))).default].flat()) {
      const worker = await serveHooks(provider, where);
      onTestFinished(() => worker.close());
    }
  }
  const bus = await connectBus(where);
  onTestFinished(() => bus.close());

  const printed = [];
  const log = vi.spyOn(console, 'log').mockImplementation((line) => printed.push(line));
  onTestFinished(() => log.mockRestore());

  const ran = [];
  const tools = ['search', 'search_web', 'delete_file', 'send_email'].map((name) =>
    tool({
      name,
      description: name,
      inputSchema: { type: 'object' },
      run(input) {
        ran.push([name, input]);
        return `${name} ran`;
      },
    }),
  );
  const model = new ScriptedModel(turns);
  const agent = new Agent({ model, tools, bus, conversationManager: false, retryStrategy: false });
  const resultsRead = () =>
    model.requests.at(-1).messages.flatMap(({ content }) => content.flatMap((block) => block.toolResult ?? []));
  return { agent, model, ran, printed, resultsRead };
}

test('the event is a two-way channel', async () => {
  const { agent, ran } = await agentWith(['row-limit'], [calling('search', { limit: 5000 }), 'done']);
  await agent.invoke('Search');
  expect(ran).toEqual([['search', { limit: 100 }]]);
});

test('the last writer wins', async () => {
  const { agent, ran } = await agentWith(
    ['admins-may-delete'],
    [calling('delete_file'), 'no', calling('delete_file'), 'yes'],
  );
  await agent.invoke('Delete', { attributes: { role: 'guest' } });
  expect(ran).toHaveLength(0);
  await agent.invoke('Delete', { attributes: { role: 'admin' } });
  expect(ran).toHaveLength(1);
});

test('clean-up runs in reverse', async () => {
  const { agent, printed } = await agentWith(['nesting'], [calling('search'), 'done']);
  await agent.invoke('Search');
  expect(printed).toEqual(['open lock', 'open transaction', 'close transaction', 'close lock']);
});

test('hooks talk through notes', async () => {
  const { agent, ran } = await agentWith(
    ['risk'],
    [calling('search', { in: 'production' }), calling('search', { in: 'staging' }), 'done'],
  );
  await agent.invoke('Search');
  expect(ran).toEqual([['search', { in: 'staging' }]]);
});

test('a tool is denied, mocked or rerouted, and the model never sees hooks', async () => {
  const turns = [calling('delete_file'), calling('send_email'), calling('search_web'), 'done'];
  const { agent, model, ran, resultsRead } = await agentWith(['tool-control'], turns);
  await agent.invoke('Go');

  expect(ran).toEqual([['search', {}]]);
  expect(resultsRead()).toMatchObject([
    { status: 'error', content: [{ text: 'Files are kept for seven years' }] },
    { content: [{ text: 'Sent.' }] },
    { content: [{ text: 'search ran' }] },
  ]);
  expect(JSON.stringify(model.requests)).not.toMatch(/hook|guard|tool-control/i);
});

test('hooks rewrite what the model sees', async () => {
  const { agent, model } = await agentWith(['model-view'], ['done']);
  await agent.invoke('Mine is 078-05-1120', { attributes: { tenant: 't1' } });

  const [{ messages, toolSpecs, systemPrompt }] = model.requests;
  expect(messages).toEqual([{ role: 'user', content: [{ text: 'Mine is [SSN]' }] }]);
  expect(toolSpecs.map(({ name }) => name)).toEqual(['search', 'search_web', 'delete_file']);
  expect(systemPrompt).toBe('The tenant is t1.');
});

test('one hook makes an agent read-only', async () => {
  const { agent, ran } = await agentWith(['read-only'], [calling('delete_file'), calling('search'), 'done']);
  await agent.invoke('Go');
  expect(ran).toEqual([['search', {}]]);
});

test('one hook makes an agent JSON-only', async () => {
  const { agent } = await agentWith(['json-only'], ['Sure!', '{"a":1}', 'No', 'No', 'No']);
  expect((await agent.invoke('Go')).text).toBe('{"a":1}');
  expect(await agent.invoke('Again')).toMatchObject({
    stopReason: 'cancelled',
    text: 'The model would not answer in JSON',
  });
});

test('one hook stops an agent', async () => {
  const { agent, model } = await agentWith(['stop-switch'], []);
  expect((await agent.invoke('Go')).text).toBe('Agents are stopped for maintenance');
  expect(model.requests).toEqual([]);
});

test.each([
  ['manager', 1],
  ['intern', 0],
])('an approval by the %s runs the tool %i times', async (role, times) => {
  const { agent, ran } = await agentWith(['approve-email'], [calling('send_email', { to: 'all' }), 'done']);
  const { interrupts } = await agent.invoke('Send');
  expect(interrupts).toMatchObject([{ name: 'send', reason: { to: 'all' } }]);
  await agent.resume({ [interrupts[0].id]: true }, { attributes: { role } });
  expect(ran).toHaveLength(times);
});

test('AfterInvocation fires after a crash', async () => {
  const scratch = join(folder, 'scratch');
  mkdirSync(scratch);
  const worker = startHookbus(['worker', join(folder, 'scratch-space.ts')], {
    env: { NATS_URL: nats.url, TMPDIR: scratch },
  });
  onTestFinished(() => worker.stop());
  await worker.waitFor(/ready/);
  const scratchFolders = () => readdirSync(scratch).filter((name) => name.startsWith('scratch-'));

  const crashingAgent = `
    import { Agent } from 'hookbus/agent';
    import { connectBus } from 'hookbus/bus';
    import { ScriptedModel } from 'hookbus/models';
    const model = new ScriptedModel([() => process.kill(process.pid, 'SIGKILL')]);
    await new Agent({ model, bus: await connectBus() }).invoke('Go');`;
  await startNode(['--input-type=module', '-e', crashingAgent], { env: { NATS_URL: nats.url } }).exited;
  expect(scratchFolders()).toHaveLength(1);

  await worker.waitFor(/cleaned up after agent_lost/);
  expect(scratchFolders()).toEqual([]);
});

test('the audit trail says who blocked what, and why', async () => {
  const { agent, printed } = await agentWith(['audit', 'read-only'], [calling('delete_file'), 'done']);
  await agent.invoke('Delete', { attributes: { user: 'u1' } });

  await expect
    .poll(() => printed.map((line) => JSON.parse(line)))
    .toEqual([
      {
        type: 'BeforeToolCall',
        caller: { user: 'u1' },
        service: 'read-only',
        outcome: 'cancelled',
        reason: 'This agent may only read',
        changed: ['cancel'],
      },
    ]);
});

test('the built-ins work from a worker', async () => {
  const { agent } = await agentWith(['built-ins'], ['1', '2', new ModelError('throttled', 'Slow down'), '3']);
  for (const prompt of ['a', 'b', 'c']) await agent.invoke(prompt);
  expect(agent.messages.map(({ content }) => content[0].text)).toEqual(['b', '2', 'c', '3']);
});
