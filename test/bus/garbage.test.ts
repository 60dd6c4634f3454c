import fc from 'fast-check';
import { BeforeModelCallEvent } from 'hookbus';
import { Reply, Request } from 'hookbus/proto/bus';
import { describe } from 'vitest';
import { act, chatAgent, guard, provider } from './support/agents.js';
import { test } from './support/rig.js';

const SEED = 7;
const noise = fc.sample(fc.uint8Array({ maxLength: 60 }), { seed: SEED, numRuns: 100 });
const reply = (kind) => Reply.encode({ kind }).finish();
const BLANK = {
  id: 0,
  lastReply: 0,
  conversation: '',
  deadlineMs: 0,
  eventId: '',
  stepId: '',
  approvalJson: '',
  manifestDigest: '',
  trace: {},
  shadowed: [],
};
const request = (lease, $case, value) =>
  Request.encode({ lease, kind: { $case, value: { ...BLANK, ...value } } }).finish();
const content = ({ definitionsJson = '', shared = [], ...fields }) => ({
  json: '{}',
  definitionsJson: Buffer.from(definitionsJson),
  attachments: [],
  shared: shared.map((field) => ({ base: '', name: '', ...field })),
  digests: [],
  ...fields,
});
const changes = (values) => reply({ $case: 'changes', value: { names: [], values: content(values) } });
const OPENED = reply({ $case: 'opened', value: { replica: 'fake', clockMs: 0, caches: false } });

/** Registers a guard, and then answers in its worker's place. */
async function impersonate(rig, answers) {
  await (await rig.serve(guard('policy', () => {}))).close();
  const { nats } = await rig.client();
  const callback = (_, message) => {
    const answer = answers[Request.decode(message.data).kind.$case];
    if (answer) message.respond(answer);
  };
  nats.subscribe(rig.subject('policy', 'replica.*'), { callback });
  await nats.flush();
  return rig.bus();
}

describe.concurrent('garbage', () => {
  test('in answer to a call fails the hook', async ({ rig, expect }) => {
    const answers = { open: OPENED, fetch: reply({ $case: 'piece', value: Buffer.from('short') }) };
    const bus = await impersonate(rig, answers);
    const crafted = [
      OPENED,
      reply({ $case: 'interruptJson', value: 'null' }),
      reply({ $case: 'interruptJson', value: '{' }),
      reply({ $case: 'failure', value: { code: 'fine', detail: '' } }),
      reply({ $case: 'refusal', value: 99 }),
      reply({ $case: 'parkedSize', value: 100 }),
      changes({ json: '[]' }),
      changes({ json: '{"cancel":5}' }),
      changes({ json: '{"toolUse":{}}' }),
      changes({ json: '{"__proto__":{"cancel":false}}' }),
      changes({ json: `{"cancel":${'['.repeat(50_000)}${']'.repeat(50_000)}}` }),
      changes({ json: '{"cancel":{"$attachment":-4}}' }),
      reply({ $case: 'held', value: { digests: [] } }),
      changes({ definitionsJson: '[[1,"x"]]' }),
      changes({ definitionsJson: '[[-1,"x"]]', shared: [{ path: 'messages', runs: [-1, 2 ** 31 - 1] }] }),
    ];
    for (const call of [...crafted, ...noise]) {
      Object.assign(answers, { call });
      await expect(act(bus)).rejects.toMatchObject({ code: 'invalid', service: 'policy', hook: 'judge' });
    }
    Object.assign(answers, { call: changes({}) });
    expect(await act(bus)).toBe('ran');
  });

  test('in answer to an open leaves the stored hooks binding', async ({ rig, expect }) => {
    const answers = { call: changes({}) };
    const bus = await impersonate(rig, answers);
    const crafted = [
      changes({}),
      reply({ $case: 'opened', value: { replica: 'a b.>', clockMs: 0, caches: false } }),
      reply({ $case: 'opened', value: { replica: 'fake', clockMs: 0, caches: false, manifest: new Uint8Array() } }),
      reply({ $case: 'opened', value: { replica: 'fake', clockMs: 0, caches: false, manifest: Uint8Array.of(8, 1) } }),
    ];
    for (const open of [...crafted, ...noise.slice(0, 50)]) {
      Object.assign(answers, { open });
      await expect(act(bus)).rejects.toMatchObject({ code: 'invalid', service: 'policy', hook: 'judge' });
    }
  });

  test('sent to a worker leaves it serving', async ({ rig, expect }) => {
    const worker = await rig.serve(
      provider('policy', (registry) => {
        const count = (event) => (event.systemPrompt = `${event.messages.length} message`);
        registry.addCallback(BeforeModelCallEvent, count, { name: 'count', history: true });
      }),
    );
    const { nats } = await rig.client();
    const subject = rig.subject('policy', `replica.${worker.replica}`);
    const contextJson = '{"agent":"a","sessionId":"s","invocationId":"i","attributes":{}}';
    const open = request('lease', 'open', { agent: 'nobody', contextJson, manifestDigest: '', disabled: [] });
    const ask = async (data) => Reply.decode((await nats.request(subject, data, { timeout: 20_000 })).data).kind;
    expect(await ask(open)).toMatchObject({ $case: 'opened' });
    expect(await ask(Buffer.from('hello'))).toMatchObject({ $case: 'failure', value: { code: 'invalid' } });

    const small = fc.nat(3);
    const word = fc.constantFrom('', 'a', 'b');
    const json = fc.oneof(fc.json(), fc.string());
    const names = fc.constantFrom('messages', 'history', 'systemPrompt', 'notes', 'result.message', '__proto__');
    const fields = fc.record({
      json: fc.oneof(
        json,
        fc.dictionary(names, fc.jsonValue()).map((value) => JSON.stringify(value)),
      ),
      attachments: fc.array(fc.record({ id: fc.integer({ min: -2, max: 1 }), data: fc.uint8Array() }), {
        maxLength: 1,
      }),
      definitionsJson: fc.oneof(json, fc.constant(''), fc.constant('[[-1,null]]')).map((text) => Buffer.from(text)),
      digests: fc.array(word, { maxLength: 2 }),
      shared: fc.array(
        fc.record({ path: names, base: word, name: word, runs: fc.array(fc.integer({ min: -2, max: 3 })) }),
        { maxLength: 1 },
      ),
    });
    const deadlineMs = fc.constantFrom(Number.NaN, Infinity, -1, 1e9);
    const kinds = fc.oneof(
      fc.tuple(
        fc.constant('call'),
        fc.record({ id: small, hook: fc.constant('count'), lastReply: small, conversation: word, deadlineMs, fields }),
      ),
      fc.tuple(fc.constant('call'), fc.record({ hook: fc.string(), approvalJson: json, fields })),
      fc.tuple(
        fc.constant('piece'),
        fc.record({ call: small, offset: small, size: fc.oneof(small, fc.nat()), data: fc.uint8Array() }),
      ),
      fc.tuple(fc.constant('fetch'), fc.record({ call: small, offset: fc.nat(), length: fc.nat() })),
      fc.tuple(fc.constantFrom('probe', 'cancel'), fc.record({ call: small })),
    );
    const shaped = fc
      .sample(kinds, { seed: SEED, numRuns: 2000 })
      .map(([kind, value]) => request('lease', kind, value));
    const opens = fc
      .sample(json, { seed: SEED })
      .map((text) => request('other', 'open', { agent: 'x', contextJson: text, manifestDigest: '', disabled: [] }));
    for (const data of [...shaped, ...opens, ...noise]) nats.publish(subject, data, { reply: 'ignored' });
    nats.publish(subject, request('lease', 'close', {}));
    expect(await ask(request('', 'who', {}))).toMatchObject({ $case: 'presence' });

    const agent = chatAgent({ bus: await rig.bus() });
    await agent.invoke('hi');
    expect(agent.model.requests[0].systemPrompt).toBe('1 message');
  });
});
