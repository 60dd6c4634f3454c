import { BeforeInvocationEvent, MessageAddedEvent, textOf } from 'hookbus';
import { describe } from 'vitest';
import { chatAgent, gate, patterned, pdf, provider } from './support/agents.js';
import { test } from './support/rig.js';

const LARGE = patterned(1_500_000);

const audit = (observe, settings?) =>
  provider('audit', (registry) => registry.addObserver(MessageAddedEvent, observe, { name: 'log' }), settings);
const into = (seen) => (event) => void seen.push(textOf(event.message));
const queueOf = (rig) => `hookbus+${rig.namespace}+queue+audit+log`;
const isLarge = ({ message }) => Buffer.compare(message.content[0].document.source.bytes, LARGE) === 0;

/** Registers the observer, and leaves it with no worker. */
async function register(rig, settings?) {
  await (
    await rig.serve(
      audit(() => {}, settings),
      { promote: true },
    )
  ).close();
}

describe.concurrent('an observer', () => {
  test('that was down for 1,000 events gets them all, in order', async ({ rig, expect }) => {
    await register(rig);
    const bus = await rig.bus();
    const prompts = Array.from({ length: 500 }, (_, index) => `prompt ${index}`);
    for (const prompt of prompts) await chatAgent({ bus }).invoke(prompt);
    const operator = await rig.operator();
    expect(await operator.queues()).toMatchObject([{ service: 'audit', observer: 'log', waiting: 1000, setAside: 0 }]);

    const seen = [];
    await rig.serve(audit(into(seen)));
    await expect.poll(() => operator.queues(), { interval: 200 }).toMatchObject([{ waiting: 0 }]);
    expect(seen).toEqual(prompts.flatMap((prompt) => [prompt, 'ok']));
  });

  test('gets events over 1 MiB among small ones, and their pieces are freed', async ({ rig, expect }) => {
    await register(rig);
    const bus = await rig.bus();
    for (let round = 0; round < 3; round++) await chatAgent({ bus }).invoke([pdf(LARGE)]);
    const seen = [];
    await rig.serve(audit((event) => seen.push(textOf(event.message) || isLarge(event))));
    await expect.poll(() => seen).toEqual([true, 'ok', true, 'ok', true, 'ok']);
    const operator = await rig.operator();
    await expect.poll(() => operator.queues()).toMatchObject([{ waiting: 0, bytes: 0 }]);
  });

  test('that is stuck holds up neither the loop nor another observer', async ({ rig, expect }) => {
    const released = gate();
    const [stuck, other] = [[], []];
    await rig.serve(
      provider('audit', (registry) => {
        const slow = (event) => released.opened.then(() => into(stuck)(event));
        registry.addObserver(MessageAddedEvent, slow, { timeoutMs: 20_000 });
        registry.addObserver(MessageAddedEvent, into(other));
      }),
    );
    await chatAgent({ bus: await rig.bus() }).invoke('hi');
    await expect.poll(() => other).toEqual(['hi', 'ok']);
    expect(stuck).toEqual([]);
    released.open();
    await expect.poll(() => stuck).toEqual(['hi', 'ok']);
  });

  test('that fails is given the event again before the next one', async ({ rig, expect }) => {
    const seen = [];
    const flaky = (event) => {
      if (seen.push(textOf(event.message)) < 3) throw new Error('not yet');
    };
    await rig.serve(audit(flaky), { observerRetryDelaysMs: [20, 40, 80] });
    await chatAgent({ bus: await rig.bus() }).invoke('hi');
    await expect.poll(() => seen).toEqual(['hi', 'hi', 'hi', 'ok']);
  });

  test('has an event that it keeps failing on set aside, until an operator requeues it', async ({ rig, expect }) => {
    const [failedOn, seen] = [[], []];
    let broken = true;
    const observe = (event) => {
      if (!broken || event.message.role === 'assistant') return seen.push(textOf(event.message) || isLarge(event));
      failedOn.push(event.id);
      throw new Error('broken');
    };
    await rig.serve(audit(observe), { observerRetryDelaysMs: [10, 10] });
    await chatAgent({ bus: await rig.bus() }).invoke([pdf(LARGE)]);
    await expect.poll(() => seen).toEqual(['ok']);
    expect(failedOn).toHaveLength(3);
    const operator = await rig.operator();
    expect(await operator.setAside('audit', 'log')).toMatchObject([
      { event: 'MessageAdded', id: failedOn[0], failure: 'threw' },
    ]);

    broken = false;
    expect(await operator.requeue('audit', 'log')).toBe(1);
    await expect.poll(() => seen).toEqual(['ok', true]);
    await expect.poll(() => operator.queues()).toMatchObject([{ waiting: 0, setAside: 0, bytes: 0 }]);
  });

  test('has garbage in its queue set aside, and goes on', async ({ rig, expect }) => {
    const seen = [];
    await rig.serve(audit(into(seen)), { observerRetryDelaysMs: [60_000] });
    const { js } = await rig.client();
    for (const data of ['garbage', '']) await js.publish(rig.subject('audit', 'queue.log.event'), data);
    await chatAgent({ bus: await rig.bus() }).invoke('hi');
    await expect.poll(() => seen).toEqual(['hi', 'ok']);
    const setAside = await (await rig.operator()).setAside('audit', 'log');
    expect(setAside.map(({ failure }) => failure)).toEqual(['unreadable', 'unreadable']);
  });

  test('fails the invocation when its queue is full, unless it says to continue', async ({ rig, expect }) => {
    await register(rig);
    const { streams } = await rig.client();
    await streams.update(queueOf(rig), { max_bytes: 1_200_000 });
    const bus = await rig.bus();
    await expect(chatAgent({ bus }).invoke([pdf(LARGE)])).rejects.toMatchObject({
      code: 'overloaded',
      service: 'audit',
      hook: 'log',
    });
    await register(rig, { onFailure: 'continue' });
    expect((await chatAgent({ bus }).invoke([pdf(LARGE)])).text).toBe('ok');
    expect((await streams.info(queueOf(rig))).state.bytes).toBeLessThan(10_000);
  });

  test('that is ordered takes one event at a time, even if its queue sends more', async ({ rig, expect }) => {
    const released = gate();
    const seen = [];
    await rig.serve(audit((event) => (into(seen)(event), released.opened), { timeoutMs: 20_000 }));
    const { consumers } = await (await rig.client()).js.jetstreamManager();
    await consumers.update(queueOf(rig), 'workers', { max_ack_pending: 10 });
    await chatAgent({ bus: await rig.bus() }).invoke('hi');
    await expect.poll(async () => (await consumers.info(queueOf(rig), 'workers')).num_ack_pending).toBe(2);
    await expect.poll(() => seen).toEqual(['hi']);
    released.open();
    await expect.poll(() => seen).toEqual(['hi', 'ok']);
  });

  test('that is unordered works on many events at once, across replicas', async ({ rig, expect }) => {
    const released = gate();
    const held = new Map();
    for (const replica of ['a', 'b']) {
      const hold = ({ id }) => (held.set(id, replica), released.opened);
      await rig.serve(audit(hold, { ordered: false, timeoutMs: 20_000 }));
    }
    const bus = await rig.bus();
    for (let round = 0; round < 12; round++) await chatAgent({ bus }).invoke('hi');
    await expect.poll(() => held.size).toBe(24);
    released.open();
    expect(new Set(held.values())).toEqual(new Set(['a', 'b']));
  });

  test('gets every event, in order, across a restart of NATS', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    const seen = new Map();
    await rig.serve(audit(({ id, message }) => seen.set(id, textOf(message)), { timeoutMs: 20_000 }));
    const agent = chatAgent({ bus: await rig.bus() });
    await agent.invoke('before');
    let restarted: Promise<void> | undefined;
    agent.hooks.addCallback(BeforeInvocationEvent, async () => {
      if (restarted) return;
      await nats.kill();
      restarted = nats.restart();
    });
    await agent.invoke('during');
    await restarted;
    await agent.invoke('after');
    await expect.poll(() => [...seen.values()]).toEqual(['before', 'ok', 'during', 'ok', 'after', 'ok']);
  });

  test('goes on after NATS has lost its store', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    const seen = [];
    await rig.serve(audit(into(seen)));
    const bus = await rig.bus();
    await nats.restart({ wipe: true });
    await chatAgent({ bus }).invoke('hi');
    await expect.poll(() => seen).toEqual(['hi', 'ok']);
  });
});
