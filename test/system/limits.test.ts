import { Call, HookDescriptor, Manifest, Open, Piece, Reply, Request } from 'hookbus/proto/bus';
import { expect, onTestFinished } from 'vitest';
import { chatAgent } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';
import { complete, encoded } from '../limits/support/encode.js';
import { EXCESSES } from '../limits/support/excesses.js';
import { startNode } from '../support/processes.js';

const PROGRAMS = { worker: 'test/limits/support/worker.js', agent: 'test/limits/support/agent.js' };
const PIECE_BYTES = 512 * 1024;
const PAST_AN_ENVELOPE = 96 * 2 ** 20 + 1;
const CONTEXT = '{"agent":"a","sessionId":"s","invocationId":"i","attributes":{}}';

async function startSmall(program, rig) {
  const started = startNode(['--max-old-space-size=128', PROGRAMS[program], JSON.stringify(rig.options)]);
  onTestFinished(async () => {
    await started.stop();
  });
  await started.waitFor(/ready/);
  return started;
}

/** Plays an agent, with a lease on a real worker. */
async function callSmallWorker(rig) {
  await startSmall('worker', rig);
  const { nats } = await rig.client();
  const encode = (kind, lease = 'lease') => encoded(Request, { lease, kind });
  const send = async (to, data) =>
    Reply.decode((await nats.request(rig.subject('policy', to), data, { timeout: 20_000 })).data).kind;
  const [{ release }] = await (await rig.operator()).services();
  const open = (lease) =>
    send(
      `replica.${release}`,
      encode({ $case: 'open', value: complete(Open, { agent: 'a', contextJson: CONTEXT }) }, lease),
    );
  const { replica } = (await open('lease')).value;
  const ask = ($case, value) => send(`replica.${replica}`, encode({ $case, value }));
  return {
    ask,
    open,
    close: (lease) => nats.publish(rig.subject('policy', 'all'), encode({ $case: 'close', value: {} }, lease)),
    async call(fields) {
      const whole = encode({ $case: 'call', value: complete(Call, { id: 1, hook: 'count', deadlineMs: 1e9, fields }) });
      let answer;
      for (let offset = 0; offset < whole.length; offset += PIECE_BYTES) {
        const data = whole.subarray(offset, offset + PIECE_BYTES);
        answer = await ask('piece', { call: 1, offset, size: whole.length, data });
      }
      return answer;
    },
    async expectServing() {
      const agent = chatAgent({ bus: await rig.bus() });
      await agent.invoke('hi');
      expect(agent.model.requests[0].systemPrompt).toBe('1 message');
    },
  };
}

/** Plays a worker. Resolves with how a real agent's invocation ended, and how its next one did. */
async function answerSmallAgent(rig, faulty) {
  await (await startSmall('worker', rig)).stop();
  const { nats } = await rig.client();
  const honest = {
    open: { $case: 'opened', value: { replica: 'fake', clockMs: 0, caches: false } },
    call: { $case: 'changes', value: { names: [] } },
  };
  let answers = { ...honest, ...faulty };
  let parked;
  const encode = (kind) => encoded(Reply, { kind });
  const callback = (_, message) => {
    const { $case, value } = Request.decode(message.data).kind;
    if ($case === 'fetch')
      message.respond(encode({ $case: 'piece', value: parked.subarray(value.offset, value.offset + value.length) }));
    if (!answers[$case]) return;
    parked = encode(answers[$case]);
    message.respond(parked.length > PIECE_BYTES ? encode({ $case: 'parkedSize', value: parked.length }) : parked);
  };
  nats.subscribe(rig.subject('policy', 'replica.*'), { callback });
  await nats.flush();

  const agent = await startSmall('agent', rig);
  const invoke = async (prompt) => {
    agent.child.stdin.write(`${prompt}\n`);
    return (await agent.waitFor(new RegExp(`${prompt}: (.*)\n`)))[1];
  };
  const first = await invoke('first');
  answers = honest;
  return [first, await invoke('second')];
}

const codeFor = (excess) => (excess.includes('values') ? 'too_large' : expect.stringMatching(/^(invalid|too_large)$/));

test.for(Object.keys(EXCESSES))('a worker with a small heap refuses %s, and serves on', async (name, { rig }) => {
  const worker = await callSmallWorker(rig);
  expect(await worker.call(EXCESSES[name]())).toMatchObject({ $case: 'failure', value: { code: codeFor(name) } });
  await worker.expectServing();
});

test('a worker with a small heap refuses an oversized request, and one lease too many', async ({ rig }) => {
  const worker = await callSmallWorker(rig);
  expect(await worker.ask('piece', complete(Piece, { size: PAST_AN_ENVELOPE }))).toMatchObject({ $case: 'refusal' });
  const leases = Array.from({ length: 10_000 }, (_, index) => `lease-${index}`);
  const answers = await Promise.all(leases.map(worker.open));
  expect(answers.filter(({ $case }) => $case === 'refusal')).toHaveLength(1);
  leases.forEach(worker.close);
  await expect.poll(() => worker.open('later')).toMatchObject({ $case: 'opened' });
  await worker.expectServing();
});

test.for(Object.keys(EXCESSES))('an agent with a small heap refuses %s, and serves on', async (name, { rig }) => {
  const call = { $case: 'changes', value: { names: [], values: EXCESSES[name]() } };
  expect(await answerSmallAgent(rig, { call })).toEqual([codeFor(name), 'ok']);
});

test('an agent with a small heap refuses an oversized reply, and serves on', async ({ rig }) => {
  const call = { $case: 'parkedSize', value: PAST_AN_ENVELOPE };
  expect(await answerSmallAgent(rig, { call })).toEqual(['too_large', 'ok']);
});

test('an agent with a small heap refuses a manifest of too many hooks, and serves on', async ({ rig }) => {
  const hook = (_, index) =>
    complete(HookDescriptor, { name: `h${index}`, kind: 'guard', event: 'BeforeToolCall', timeoutMs: 5000 });
  const manifest = encoded(Manifest, { format: 1, hooks: Array.from({ length: 1001 }, hook) });
  const open = { $case: 'opened', value: { replica: 'fake', clockMs: 0, caches: false, manifest } };
  expect(await answerSmallAgent(rig, { open })).toEqual(['invalid', 'ok']);
});
