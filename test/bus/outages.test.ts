import {
  AfterInvocationEvent,
  BeforeInvocationEvent,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  MessageAddedEvent,
  textOf,
} from 'hookbus';
import { SessionManager } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { describe, vi } from 'vitest';
import { act, chatAgent, gate, provider, texts, toolAgent } from './support/agents.js';
import { test } from './support/rig.js';

// These wait for seconds of real time, so they share a file and run together.
vi.setConfig({ testTimeout: 60_000 });

const judged = ({ printed }, label) => printed.stdout.match(new RegExp(`judging ${label} .*`, 'g')) ?? [];

/** Notes how each invocation ends. */
function bookkeeper(endings) {
  return provider('books', (registry) => {
    registry.addCallback(BeforeInvocationEvent, (event) => (event.notes.opened = event.context.sessionId));
    registry.addCallback(AfterInvocationEvent, ({ notes, outcome, error }) => {
      endings.push({ opened: notes.opened, outcome, code: error?.code });
    });
  });
}

describe.concurrent('when processes die, freeze or leave', () => {
  test('an agent that was frozen past its claim can no longer write', async ({ rig, expect }) => {
    const frozen = await rig.spawn('agent');
    frozen.child.kill('SIGSTOP');
    const bus = await rig.bus();
    const agent = chatAgent({ sessionId: 'shared', hooks: [new SessionManager({ store: bus.sessions })] });
    const ask = () =>
      agent.invoke('second').then(
        ({ text }) => text,
        ({ cause }) => cause.code,
      );
    expect(await ask()).toBe('busy');
    await expect.poll(ask, { timeout: 40_000, interval: 250 }).toBe('ok');

    frozen.child.kill('SIGUSR2');
    frozen.child.kill('SIGCONT');
    expect((await frozen.exited).stdout).toContain('ended: claim_lost');
    const { transcript } = await bus.sessions.get({ agent: 'agent', sessionId: 'shared' });
    expect(texts(transcript)).toEqual(['first', '', '', 'second', 'ok']);
    expect(transcript[2].content[0].toolResult.status).toBe('error');
  });

  test("a worker concludes a killed agent's invocation, and not a live agent's long one", async ({ rig, expect }) => {
    const endings = [];
    await rig.serve(bookkeeper(endings));
    const [running, released] = [gate(), gate()];
    const run = () => (running.open(), released.opened.then(() => 'ran'));
    const long = toolAgent({ bus: await rig.bus(), sessionId: 'long', run }).invoke('go');
    await running.opened;

    await (await rig.spawn('agent')).stop();
    const lost = { opened: 'shared', outcome: 'error', code: 'agent_lost' };
    await expect.poll(() => endings, { timeout: 30_000 }).toEqual([lost]);
    released.open();
    await long;
    expect(endings).toEqual([lost, { opened: 'long', outcome: 'ok' }]);
  });

  test.for(['SIGKILL', 'SIGSTOP'])(
    'another replica takes over from one that gets %s in the middle of a guard',
    async (signal, { rig, expect }) => {
      const first = await rig.spawn('replica');
      const agent = toolAgent({ bus: await rig.bus() });
      let second;
      agent.hooks.addCallback(BeforeInvocationEvent, async () => (second = await rig.spawn('replica')), {
        timeoutMs: 30_000,
      });
      const prompts = [];
      agent.hooks.addGuard(BeforeModelCallEvent, ({ systemPrompt }) => void prompts.push(systemPrompt));

      const { text } = await agent.invoke('go', { attributes: { label: 'x', signal } });
      expect(text).toBe(`judged by ${second.child.pid}`);
      await expect.poll(() => judged(second, 'x')).toHaveLength(1);
      expect(judged(first, 'x')).toEqual(judged(second, 'x'));
      // The second replica was sent the messages that only the first had held.
      expect(prompts).toEqual(['user', 'user,assistant,user']);

      const later = await Promise.all(Array.from({ length: 10 }, () => act(agent.bus)));
      expect(new Set(later)).toEqual(new Set([text]));
    },
  );

  test('a replica that wakes drops the requests that have expired', async ({ rig, expect }) => {
    const replica = await rig.spawn('replica');
    const bus = await rig.bus();
    const agent = toolAgent({ bus, name: 'hasty' });
    agent.hooks.addGuard(BeforeModelCallEvent, () => void replica.child.kill('SIGSTOP'));
    await expect(agent.invoke('go', { attributes: { label: 'expired' } })).rejects.toMatchObject({ code: 'timeout' });

    replica.child.kill('SIGCONT');
    await act(bus, { label: 'next' });
    await replica.waitFor(/judging next/);
    expect(judged(replica, 'expired')).toEqual([]);
  });

  test('a sole replica that blocks its thread is sent the hook only once', async ({ rig, expect }) => {
    const replica = await rig.spawn('replica');
    const bus = await rig.bus();
    expect(await act(bus, { label: 'blocking', blockMs: 2500 })).toBe(`judged by ${replica.child.pid}`);
    await act(bus, { label: 'next' });
    await replica.waitFor(/judging next/);
    expect(judged(replica, 'blocking')).toHaveLength(1);
  });

  test('SIGTERM with 20 requests pending answers them all, and the process ends', async ({ rig, expect }) => {
    const replica = await rig.spawn('replica');
    const bus = await rig.bus();
    const answers = Promise.all(Array.from({ length: 20 }, () => act(bus, { label: 'held', holdUntil: 'SIGUSR2' })));
    await expect.poll(() => judged(replica, 'held')).toHaveLength(20);
    replica.child.kill('SIGTERM');
    await replica.waitFor(/draining/);
    replica.child.kill('SIGUSR2');
    expect(await answers).toEqual(Array(20).fill(`judged by ${replica.child.pid}`));
    expect(await replica.exited).toMatchObject({ code: 0, stderr: '' });
  });

  test('an observer is given again what its killed worker had in hand', async ({ rig, expect }) => {
    const doomed = await rig.spawn('observer');
    await chatAgent({ bus: await rig.bus() }).invoke('hi');
    const [, id] = await doomed.waitFor(/took (.*)\n/);
    await doomed.stop();

    const seen = [];
    const note = (event) => seen.push([event.id, textOf(event.message)]);
    await rig.serve(provider('audit', (registry) => registry.addObserver(MessageAddedEvent, note, { name: 'log' })));
    await expect
      .poll(() => seen)
      .toEqual([
        [id, 'hi'],
        [expect.any(String), 'ok'],
      ]);
  });

  test('a guard that blocks its thread passes with several replicas, and two of them get it', async ({
    rig,
    expect,
  }) => {
    const replicas = await Promise.all(Array.from({ length: 3 }, () => rig.spawn('replica')));
    const verdict = await act(await rig.bus(), { label: 'blocking', blockMs: 4000 });
    const reached = replicas.filter((replica) => judged(replica, 'blocking').length > 0);
    expect(reached.map((replica) => judged(replica, 'blocking').length)).toEqual([1, 1]);
    expect(reached.map(({ child }) => `judged by ${child.pid}`)).toContain(verdict);
  });

  test('an input that crashes a guard takes down two of its four replicas', async ({ rig, expect }) => {
    const replicas = await Promise.all(Array.from({ length: 4 }, () => rig.spawn('replica')));
    const bus = await rig.bus();
    await expect(act(bus, { label: 'poison', crash: true })).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('lost 2 replicas'),
    });
    expect(await act(bus)).toMatch(/^judged by/);
    expect(replicas.filter(({ child }) => child.signalCode === null)).toHaveLength(2);
  });

  test('so do large calls that take turns, with several guards', async ({ rig, expect }) => {
    const replicas = await Promise.all(Array.from({ length: 4 }, () => rig.spawn('replica')));
    const call = { name: 'act', input: { text: 'x'.repeat(3_000_000) } };
    const model = new ScriptedModel([{ toolUses: [call, call] }]);
    const bus = await rig.bus();
    const invoking = toolAgent({ bus, name: 'thorough', model }).invoke('go', { attributes: { crash: true } });
    await expect(invoking).rejects.toThrow('lost 2 replicas');
    expect(await act(bus)).toMatch(/^judged by/);
    expect(replicas.filter(({ child }) => child.signalCode === null)).toHaveLength(2);
  });

  test('a replica that had died before the call does not count as taken down', async ({ rig, expect }) => {
    const first = await rig.spawn('replica');
    const agent = toolAgent({ bus: await rig.bus() });
    const replace = async () => {
      await Promise.all([rig.spawn('replica'), rig.spawn('replica'), rig.spawn('replica'), first.stop()]);
    };
    agent.hooks.addCallback(BeforeToolCallEvent, replace, { timeoutMs: 50_000 });
    await expect(agent.invoke('go', { attributes: { crash: true } })).rejects.toThrow('lost 2 replicas');
    const [{ replicas }] = await (await rig.operator()).services();
    expect(replicas).toHaveLength(1);
  });

  test('a frozen optional service is sent nothing more until it answers', async ({ rig, expect }) => {
    const replica = await rig.spawn('replica');
    const bus = await rig.bus();
    const ask = async () => (await toolAgent({ bus, name: 'relaxed' }).invoke('go')).text;
    replica.child.kill('SIGSTOP');
    expect(await ask()).toBe('ran');

    const { nats } = await rig.client();
    const requests = [];
    nats.subscribe(rig.subject('policy', 'replica.*'), { callback: (_, { subject }) => void requests.push(subject) });
    await nats.flush();
    expect([await ask(), await ask()]).toEqual(['ran', 'ran']);
    await nats.flush();
    expect(requests).toEqual([]);

    replica.child.kill('SIGCONT');
    await expect.poll(ask).toBe(`judged by ${replica.child.pid}`);
  });

  test('an optional guard that is only busy is waited for, by other invocations too', async ({ rig, expect }) => {
    const replica = await rig.spawn('replica');
    const bus = await rig.bus();
    const ask = async (attributes) => (await toolAgent({ bus, name: 'patient' }).invoke('go', { attributes })).text;
    const blocking = ask({ label: 'blocking', blockMs: 2500 });
    await replica.waitFor(/judging blocking/);
    const verdict = `judged by ${replica.child.pid}`;
    expect(await Promise.all([blocking, ask({})])).toEqual([verdict, verdict]);
  });

  test('shadow hooks know that they are, when their worker concludes an invocation', async ({ rig, expect }) => {
    const seen = {};
    const concluding = (name, label) =>
      provider(name, (registry) => {
        registry.addCallback(BeforeInvocationEvent, () => {}, { name: 'open' });
        registry.addCallback(AfterInvocationEvent, ({ shadow }) => void (seen[label] = shadow), { name: 'close' });
      });
    await rig.serve(concluding('live', 'live'));
    await rig.serve(concluding('live', 'candidate'), { shadow: true });
    await rig.serve(concluding('ordered', 'ordered'));
    await (await rig.operator()).order('shadowed', { service: 'ordered', hook: 'close', by: 'test' });

    await (await rig.spawn('agent')).stop();
    await expect.poll(() => seen, { timeout: 30_000 }).toEqual({ live: false, candidate: true, ordered: true });
  });
});
