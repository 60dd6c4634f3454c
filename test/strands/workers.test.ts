import { HookError } from 'hookbus';
import { tool } from 'hookbus/agent';
import { connectBus } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { newStrandsAgent } from '../behaviours/hosts/strands-agent.js';
import { connect } from '../service/client.js';
import clerk from '../service/fixtures/clerk.js';
import { startHookbus } from '../support/processes.js';

const processes = [];
let nats;
let bus;
let client;
let policyReplicas;

function start(...args) {
  const started = startHookbus(args, { env: { NATS_URL: nats.url } });
  processes.push(started);
  return started;
}

beforeAll(async () => {
  nats = await startNats();
  const worker = (name) => start('worker', `test/strands/fixtures/${name}.ts`);
  policyReplicas = [worker('policy'), worker('policy')];
  const workers = [...policyReplicas, worker('privacy')];
  const service = start('agent', 'test/service/fixtures/clerk.ts', '--port', '0');
  await Promise.all(workers.map((each) => each.waitFor(/"ready"/)));
  client = connect((await service.waitFor(/"address":"(.+?)".*listening/))[1]);
  bus = await connectBus({ servers: nats.url, require: ['policy', 'privacy'] });
});

afterAll(async () => {
  client?.close();
  await bus?.close();
  await Promise.all(processes.map((each) => each.stop()));
  await nats?.stop();
});

test('one set of workers gives the gRPC agent and a Strands agent the same verdicts, at once', async () => {
  const cases = [
    ['call pay', 'ann', 'Result: paid'],
    ['call shred', 'ann', 'Result: ann may not shred'],
    ['call shred', 'admin', 'Result: gone'],
    ['I am ann@example.com', 'ann', 'You said: I am [email]'],
    ['my password is 1234', 'ann', 'No passwords'],
  ];

  const answers = await Promise.all(
    cases.map(async ([prompt, user]) => {
      const attributes = { user };
      const [ours, theirs] = await Promise.all([
        client.invoke({ prompt, attributes }),
        newStrandsAgent({ ...clerk, bus }).invoke(prompt, { invocationState: { hookbus: { attributes } } }),
      ]);
      return [ours.result.text, theirs.toString()];
    }),
  );

  expect(answers).toEqual(cases.map(([, , answer]) => [answer, answer]));
});

test('with every replica of a guard killed, a Strands agent runs no tool, in that turn or any later one', async () => {
  let runs = 0;
  const pay = tool({ name: 'pay', description: 'Pays.', inputSchema: { type: 'object' }, run: () => ++runs });
  const payTwice = { toolUses: [{ name: 'pay' }, { name: 'pay' }] };
  const killGuard = async () => {
    await Promise.all(policyReplicas.map((replica) => replica.stop('SIGKILL')));
    return payTwice;
  };
  const model = new ScriptedModel([{ toolUses: [{ name: 'pay' }] }, killGuard, ...Array(5).fill(payTwice)]);
  const agent = newStrandsAgent({ model, tools: [pay], bus });

  for (const requests of [2, 3]) {
    const error = await agent.invoke('Pay everyone').catch((thrown) => thrown);
    expect(error).toBeInstanceOf(HookError);
    expect(error).toMatchObject({ code: 'unavailable', service: 'policy', hook: 'no-shred' });
    // The one run is from before the kill.
    expect([runs, model.requests.length]).toEqual([1, requests]);
  }
});
