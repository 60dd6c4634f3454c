import { AfterInvocationEvent, BeforeModelCallEvent } from 'hookbus';
import { SessionManager } from 'hookbus/agent';
import { describe, vi } from 'vitest';
import { Cluster } from '../chaos/src/rig/cluster.js';
import { OLD_NATS } from '../support/old-nats.js';
import { chatAgent, provider, texts } from './support/agents.js';
import { test as base } from './support/rig.js';

// An election takes seconds of real time, so these run together.
vi.setConfig({ testTimeout: 90_000 });

// oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern.
const test = base.extend('cluster', async ({}, { onCleanup }) => {
  const cluster = await Cluster.start();
  onCleanup(() => cluster.stop());
  return cluster;
});

/** A follower that is still behind can't win a vote, and each vote that fails takes up to 9 s. */
async function killLeaderOf(cluster, stream) {
  await cluster.whole();
  await (await cluster.leaderOf(stream)).kill();
}

const storedAgent = (bus) =>
  chatAgent({ bus, sessionId: 'talk', hooks: [new SessionManager({ store: bus.sessions })] });

describe.skipIf(OLD_NATS).concurrent('when a cluster loses the leader', () => {
  test('of the conversations, the next invocation waits for another', async ({ cluster, rig, expect }) => {
    const bus = await rig.bus({ servers: cluster.urls });
    await storedAgent(bus).invoke('first');
    await killLeaderOf(cluster, `hookbus+${rig.namespace}+sessions`);

    // A read that depends on where the cluster places it would meet the dead node within a few tries.
    for (let tries = 0; tries < 10; tries++) {
      const { transcript } = await bus.sessions.get({ agent: 'agent', sessionId: 'talk' });
      expect(texts(transcript)).toEqual(['first', 'ok']);
    }
    expect((await storedAgent(bus).invoke('second')).text).toBe('ok');
  });

  test('of the claims, an invocation still gives its claim back', async ({ cluster, rig, expect }) => {
    const bus = await rig.bus({ servers: cluster.urls });
    const agent = storedAgent(bus);
    const killLeader = () => killLeaderOf(cluster, `hookbus+${rig.namespace}+claims`);
    agent.hooks.addCallback(BeforeModelCallEvent, killLeader, { timeoutMs: 30_000 });
    await agent.invoke('first');

    expect((await storedAgent(bus).invoke('second')).text).toBe('ok');
  });

  test.for(['abort', 'continue'])(
    "of an observer's queue, its events are stored all the same: %s",
    async (onFailure, { cluster, rig, expect }) => {
      const seen = new Set();
      const note = (event) => void seen.add(event.id);
      const audit = provider('audit', (registry) => registry.addObserver(AfterInvocationEvent, note, { name: 'log' }));
      await rig.serve({ ...audit, onFailure, timeoutMs: 500 }, { servers: cluster.urls });
      const agent = chatAgent({ bus: await rig.bus({ servers: cluster.urls }) });
      const killLeader = () => killLeaderOf(cluster, `hookbus+${rig.namespace}+queue`);
      agent.hooks.addCallback(BeforeModelCallEvent, killLeader, { timeoutMs: 30_000 });

      await agent.invoke('hi');
      await expect.poll(() => seen.size, { timeout: 45_000 }).toBe(1);
    },
  );
});
