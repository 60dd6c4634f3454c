// Leases and failover on a fake clock, where seconds cost nothing. test/bus has the same with real processes.
import { EventEmitter } from 'node:events';
import { DEFAULT_SETTINGS, Halt } from 'hookbus/internal/contract';
import { LeaseCheck, Refusal, Request } from 'hookbus/proto/bus';
import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { encodeReply } from '../wire/envelopes.js';
import { encodeManifest, readManifest } from '../wire/manifest.js';
import { Service } from './service.js';
import { ServiceLink } from './service-link.js';

// The fake clock reaches only the global timers.
vi.mock('node:timers/promises', () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));

beforeEach(() => void vi.useFakeTimers());
afterEach(async () => {
  // The timer that probes for all calls stops once it finds none.
  await vi.advanceTimersByTimeAsync(1000);
  vi.useRealTimers();
});

function release(id, settings = {}) {
  const spec = { ...DEFAULT_SETTINGS, name: 'judge', kind: 'guard', event: 'BeforeToolCall', ...settings };
  return { ...readManifest('policy', encodeManifest(undefined, [spec])), release: id };
}

/** A replica that does what `onCall` says with each call. While it is paused, requests wait for it. */
class Replica {
  received = [];
  leases = new Set();
  isGone = false;
  #working = new Set();
  #backlog;

  constructor(id, { release = 'v1', onCall = (replica, pass) => pass(), presence = {} } = {}) {
    Object.assign(this, { id, release, onCall, presence });
  }

  get calls() {
    return this.received.filter((kind) => kind === 'call').length;
  }

  pause(ms = Infinity, then = () => {}) {
    this.#backlog = [];
    if (ms === Infinity) return;
    setTimeout(() => {
      const backlog = this.#backlog;
      this.#backlog = undefined;
      then();
      for (const [request, respond] of backlog) this.handle(request, respond);
    }, ms);
  }

  handle(request, respond) {
    if (this.#backlog) return void this.#backlog.push([request, respond]);
    const { lease, kind } = request;
    const { id: replica, release } = this;
    this.received.push(kind.$case);
    if (kind.$case === 'close') this.leases.delete(lease);
    if (kind.$case === 'probe') respond({ $case: 'working', value: this.#working.has(kind.value.call) });
    if (kind.$case === 'who') {
      const value = { replica, release, version: '', manifestDigest: '', stats: [], companions: {}, startedAtMs: 0 };
      respond({
        $case: 'presence',
        value: { ...value, draining: false, caches: true, concurrency: 0, ...this.presence },
      });
    }
    if (kind.$case === 'open') {
      this.leases.add(lease);
      respond({ $case: 'opened', value: { replica, clockMs: 0, caches: this.presence.caches ?? true } });
    }
    if (kind.$case === 'call') {
      this.#working.add(kind.value.id);
      const pass = (reply = { $case: 'changes', value: { names: [] } }) => respond(reply);
      this.onCall(this, pass, () => this.#working.delete(kind.value.id));
    }
  }
}

const crashing = (replica) => (replica.isGone = true);
const blocking = (ms) => (replica, pass) => replica.pause(ms, pass);

/** An agent's side of one service. A release's queue group takes its replicas in turn. */
function busOf(replicas, manifest = release('v1')) {
  const subscriptions = new Map();
  let turn = 0;
  const connection = Object.assign(new EventEmitter(), {
    namespace: 'test',
    connected: true,
    server: { max_payload: 2 ** 20 },
    pieceBytes: 2 ** 19,
    subscribe(subject, handle) {
      subscriptions.set(subject.replace('.*', ''), handle);
      return { isClosed: () => false };
    },
    publishSoon: (subject, data) => connection.publish(subject, data),
    publish(subject, data, reply = '') {
      const name = subject.split('.').at(-1);
      const alive = replicas.filter(({ isGone }) => !isGone);
      const group = alive.filter(({ release }) => release === name);
      const addressed = group.length > 0 ? [group[turn++ % group.length]] : alive.filter(({ id }) => id === name);
      const receivers = name === 'all' ? alive : addressed;
      const answer = (message) => subscriptions.get(reply.replace(/\.\w+$/, ''))?.({ subject: reply, ...message });
      queueMicrotask(() => {
        if (receivers.length === 0) answer({ headers: { code: 503 } });
        for (const replica of receivers)
          replica.handle(Request.decode(data), (kind) => answer({ data: encodeReply(kind) }));
      });
    },
  });
  const services = new Map([['policy', manifest]]);
  const service = new Service(connection, { lastSeen: { services }, current: async () => {} }, 'policy');

  /** Runs the clock until `work` ends, and says how long that took. */
  async function timed(work) {
    const started = performance.now();
    let result;
    void work.then((outcome) => (result = { ...outcome, ms: performance.now() - started }));
    while (!result) await vi.advanceTimersByTimeAsync(10);
    return result;
  }

  async function invoke(session = 's') {
    const link = new ServiceLink(service, { manifest: services.get('policy'), contextJson: '{}', session });
    const { ms: openMs } = await timed(Promise.resolve(link.open('agent', new AbortController().signal)));
    const run = (halt = new Halt()) => link.hooks()[0].run({ id: 'e', stepId: 's', context: {}, fields: {} }, halt);
    return { link, openMs, run, call: () => timed(run()) };
  }
  return { invoke, timed, service, connection, subscriptions, promote: (next) => services.set('policy', next) };
}

it("sends no sub-agent's event to a worker that knows nothing of sub-agents", async () => {
  const context = { ancestors: [{ agent: 'parent' }] };
  const judgeOn = async (replica) => {
    const { invoke, timed } = busOf([replica]);
    const { link } = await invoke();
    return timed(link.hooks()[0].run({ id: 'e', stepId: 's', context, fields: {} }, new Halt()));
  };
  const old = new Replica('old', { presence: { caches: false } });

  expect(await judgeOn(old)).toMatchObject({
    failure: { code: 'unavailable', detail: expect.stringContaining('Upgrade') },
  });
  expect(old.calls).toBe(0);
  expect(await judgeOn(new Replica('new'))).toMatchObject({ changes: {}, replica: 'new' });
});

it('stays with one replica for an invocation, and lets it go at the end', async () => {
  const [a, b] = [new Replica('a'), new Replica('b')];
  const { call, link } = await busOf([a, b]).invoke();
  expect([await call(), await call()]).toMatchObject([{ replica: 'a' }, { replica: 'a' }]);
  link.close();
  await vi.advanceTimersByTimeAsync(0);
  expect([a.leases.size, b.calls]).toEqual([0, 0]);
});

it('tells a worker which of its leases are still held', async () => {
  const a = new Replica('a');
  const { invoke, service, connection, subscriptions } = busOf([a]);
  const [, ended] = [await invoke(), await invoke()];
  const [held, closed] = a.leases;
  ended.link.close();
  const publish = vi.spyOn(connection, 'publish').mockImplementation(() => {});
  const ask = subscriptions.get(service.subjects.agent(service.agentId));
  ask({ data: LeaseCheck.encode({ leases: [held, closed] }).finish(), reply: 'worker' });
  expect(LeaseCheck.decode(publish.mock.lastCall[1]).leases).toEqual([held]);
});

it('waits for a slow replica that answers its probes', async () => {
  const [a, b] = [new Replica('a', { onCall: (_, pass) => setTimeout(pass, 60_000) }), new Replica('b')];
  expect(await (await busOf([a, b]).invoke()).call()).toMatchObject({ replica: 'a', ms: 60_000 });
  expect([a.calls, b.calls]).toEqual([1, 0]);
});

it('finds a dead replica with its first probe', async () => {
  const { call } = await busOf([new Replica('a', { onCall: crashing }), new Replica('b')]).invoke();
  expect(await call()).toMatchObject({ replica: 'b', ms: 150 });
});

it('moves on from a frozen replica after five probes, and stays there', async () => {
  const { call } = await busOf([new Replica('a', { onCall: blocking(Infinity) }), new Replica('b')]).invoke();
  expect([await call(), await call()]).toMatchObject([
    { replica: 'b', ms: 900 },
    { replica: 'b', ms: 0 },
  ]);
});

it('takes the first answer when both replicas block, asks no third, and lets the second go', async () => {
  const replicas = ['a', 'b', 'c'].map((id) => new Replica(id, { onCall: blocking(3000) }));
  expect(await (await busOf(replicas).invoke()).call()).toMatchObject({ replica: 'a', ms: 3000 });
  await vi.advanceTimersByTimeAsync(3000);
  expect(replicas.map(({ calls, leases }) => [calls, leases.size])).toEqual([
    [1, 1],
    [1, 0],
    [0, 0],
  ]);
});

it('goes on waiting for a busy replica when the second one is full', async () => {
  const full = (_, pass) => pass({ $case: 'refusal', value: Refusal.REFUSAL_FULL });
  const replicas = [new Replica('a', { onCall: blocking(2000) }), new Replica('b', { onCall: full })];
  expect(await (await busOf(replicas).invoke()).call()).toMatchObject({ replica: 'a', changes: {} });
});

it('sends a call again to a replica that never got it, up to five times', async () => {
  const a = new Replica('a', { onCall: (_replica, _pass, forget) => forget() });
  const { failure } = await (await busOf([a]).invoke()).call();
  expect([a.calls, failure.detail]).toEqual([5, expect.stringContaining('lost its worker 5 times')]);
});

it('loses two replicas at most, to all the calls of an invocation together', async () => {
  const replicas = ['a', 'b', 'c', 'd'].map((id) => new Replica(id, { onCall: crashing }));
  const { invoke, timed } = busOf(replicas);
  const { run, call } = await invoke();
  const together = await timed(Promise.all([run(), run(), run()]).then((outcomes) => ({ outcomes })));
  expect([...together.outcomes, await call()].map(({ failure }) => failure.code)).toEqual(Array(4).fill('unavailable'));
  expect(replicas.filter(({ isGone }) => isGone)).toHaveLength(2);
});

it('cancels a call on both replicas when its answer is no longer wanted', async () => {
  const replicas = ['a', 'b'].map((id) => new Replica(id, { onCall: (replica) => replica.pause(3000) }));
  const halt = new Halt();
  void (await busOf(replicas).invoke()).run(halt);
  await vi.advanceTimersByTimeAsync(2000);
  halt.halt(new Error('never mind'));
  await vi.advanceTimersByTimeAsync(3000);
  expect(replicas.map(({ received }) => received.includes('cancel'))).toEqual([true, true]);
});

it('gives absent workers a second to reconnect, and after that fails at once', async () => {
  const { invoke } = busOf([]);
  const [first, second] = [await invoke(), await invoke()];
  expect([first.openMs, second.openMs]).toEqual([1000, 0]);
  expect(await second.call()).toMatchObject({ failure: { code: 'unavailable' }, ms: 0 });
});

it('fails over to the release that has become current, and never to another', async () => {
  const [v1, v2] = [new Replica('a', { release: 'v1' }), new Replica('b', { release: 'v2' })];
  const { invoke, promote } = busOf([v1, v2]);
  const { call } = await invoke();
  v1.isGone = true;
  expect(await call()).toMatchObject({ failure: { code: 'unavailable' } });
  promote(release('v2'));
  expect(await call()).toMatchObject({ replica: 'b' });
});

it('gives a frozen optional service its time once, and uses it again as soon as it answers', async () => {
  const a = new Replica('a');
  a.pause(20_000);
  const { invoke } = busOf([a], release('v1', { onFailure: 'continue' }));
  const first = await invoke();
  const { ms, failure } = await first.call();
  expect([first.openMs + ms, failure.code]).toEqual([expect.closeTo(5000, -2), 'timeout']);

  const second = await invoke();
  expect([second.openMs, await second.call()]).toMatchObject([0, { failure: { code: 'timeout' }, ms: 0 }]);
  await vi.advanceTimersByTimeAsync(15_000);
  expect(await second.call()).toMatchObject({ replica: 'a' });
});

/** Replicas that have just answered a roll call, so that an agent opens on them without asking. */
async function knownReplicas(ids, { manifest = release('v1'), concurrency = 0, ...options } = {}) {
  const presence = { manifestDigest: manifest.digest, clockMs: 0, concurrency };
  const replicas = ids.map((id) => new Replica(id, { presence, ...options }));
  const bus = busOf(replicas, manifest);
  bus.service.roster.refresh();
  await vi.advanceTimersByTimeAsync(0);
  const home = replicas.find(({ id }) => id === bus.service.roster.choose(manifest, 's').id);
  return { ...bus, replicas, home };
}

it('spreads conversations evenly, and moves only those of a replica that leaves', async () => {
  const { service } = await knownReplicas(['a', 'b', 'c', 'd']);
  const manifest = release('v1');
  const homes = () => Array.from({ length: 4000 }, (_, index) => service.roster.choose(manifest, `chat-${index}`).id);
  const before = homes();
  for (const id of 'abcd') expect(before.filter((home) => home === id).length).toBeGreaterThan(900);
  service.roster.strike('d');
  expect(homes().filter((home, index) => before[index] !== 'd' && home !== before[index])).toEqual([]);
});

it("passes over a conversation's replica while all its slots are taken and another has room", async () => {
  const { invoke, replicas } = await knownReplicas(['a', 'b'], {
    concurrency: 1,
    onCall: (_, pass) => setTimeout(pass, 100),
  });
  void (await invoke()).run();
  await (await invoke()).call();
  expect(replicas.map(({ calls }) => calls)).toEqual([1, 1]);
});

it('does not count a replica that had died before it was assumed as taken down', async () => {
  const { invoke, timed, replicas, home } = await knownReplicas(['a', 'b', 'c']);
  home.isGone = true;
  // Whichever replica is next crashes too, and the last one answers.
  for (const replica of replicas)
    replica.onCall = (_, pass) =>
      replicas.filter(({ isGone }) => isGone).length < 2 ? crashing(replica) : replica.isGone || pass();
  const { run } = await invoke();
  const { outcomes } = await timed(Promise.all([run(), run(), run()]).then((all) => ({ outcomes: all })));
  expect(outcomes).toMatchObject(Array(3).fill({ changes: {} }));
});

it('asks before it trusts a replica with a hook that could not outlast its freezing', async () => {
  const { invoke, home } = await knownReplicas(['a', 'b'], { manifest: release('v1', { timeoutMs: 300 }) });
  home.pause();
  const { openMs, call } = await invoke();
  const { replica, ms } = await call();
  expect([openMs, ms, replica === home.id]).toEqual([100, 0, false]);
});

it('stops assuming a replica half a second after it last spoke', async () => {
  const { invoke, home } = await knownReplicas(['a', 'b']);
  home.pause();
  await vi.advanceTimersByTimeAsync(600);
  const { openMs, call } = await invoke();
  expect([openMs, (await call()).ms]).toEqual([100, 0]);
});
