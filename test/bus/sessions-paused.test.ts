import { BeforeToolCallEvent } from 'hookbus';
import { describe, vi } from 'vitest';
import { provider, toolAgent } from './support/agents.js';
import { test } from './support/rig.js';
import { logStream, say, stored, storeWith } from './support/sessions.js';

vi.setConfig({ testTimeout: 60_000 });

/** Enough that reading the new records is cheaper than reading all. */
const CROWD = 120;

function asking(bus, sessionId: string, question = {}) {
  const ask = (event) => void event.interrupt({ name: 'approve', ...question });
  const hook = provider('approvals', (registry) => registry.addGuard(BeforeToolCallEvent, ask));
  return toolAgent(stored(bus, sessionId, [hook]));
}

const pause = (bus, sessionId: string, question = {}) => asking(bus, sessionId, question).invoke('go');
const addCrowd = (bus, count = CROWD, name = 'chat') =>
  Promise.all(Array.from({ length: count }, (_, index) => say(bus, `${name}-${index}`, 'hi')));

/** Lists from a connection of its own, as another replica does. */
async function watcher(rig, onTestFinished) {
  const { sessions, connection } = await storeWith(rig, onTestFinished);
  const list = (options = {}) => sessions.list({ agent: 'agent', pausedOnly: true, ...options });
  const paused = async () => (await list()).sessions.map(({ sessionId }) => sessionId).sort();
  async function requestsFor(work: () => Promise<unknown>) {
    const before = connection.nats.stats().outMsgs;
    await work();
    return connection.nats.stats().outMsgs - before;
  }
  return { list, paused, requestsFor };
}

describe.concurrent('a list of paused conversations', () => {
  test('reads all of them once, and then only what is paused or new', async ({ rig, expect, onTestFinished }) => {
    const bus = await rig.bus();
    await Promise.all([addCrowd(bus), pause(bus, 'first')]);
    const { paused, requestsFor } = await watcher(rig, onTestFinished);
    const threeAtOnce = await requestsFor(() => Promise.all([paused(), paused(), paused()]));
    expect(threeAtOnce).toBeGreaterThan(CROWD);
    expect(threeAtOnce).toBeLessThan(2 * CROWD);
    expect(await requestsFor(paused)).toBeLessThan(6);

    await pause(bus, 'chat-7');
    expect(await requestsFor(async () => expect(await paused()).toEqual(['chat-7', 'first']))).toBeLessThan(15);
  });

  test('follows answers, deadlines, deletions and a flood', async ({ rig, expect, onTestFinished }) => {
    const bus = await rig.bus();
    await addCrowd(bus);
    const { list, paused } = await watcher(rig, onTestFinished);
    expect(await paused()).toEqual([]);
    const [{ interrupts }] = await Promise.all(['answered', 'deleted', 'waiting'].map((id) => pause(bus, id)));
    expect(await paused()).toEqual(['answered', 'deleted', 'waiting']);
    const first = await list({ pageSize: 2 });
    const second = await list({ pageSize: 2, pageToken: first.nextPageToken });
    expect([first, second].map(({ sessions }) => sessions.length)).toEqual([2, 1]);

    await asking(bus, 'answered').resume({ [interrupts[0].id]: true });
    await bus.sessions.delete({ agent: 'agent', sessionId: 'deleted' });
    await pause(bus, 'expired', { expiresInMs: 1000 });
    await expect.poll(paused, { timeout: 20_000 }).toEqual(['waiting']);

    await Promise.all([addCrowd(bus, CROWD, 'flood'), pause(bus, 'answered'), pause(bus, 'expired')]);
    expect(await paused()).toEqual(['answered', 'expired', 'waiting']);
  });

  test('misses no pause that is written during a look', async ({ rig, expect, onTestFinished }) => {
    const bus = await rig.bus();
    await addCrowd(bus);
    const { paused } = await watcher(rig, onTestFinished);
    for (let round = 1; round <= 20; round++) {
      await Promise.all([paused(), pause(bus, `chat-${round}`), paused()]);
      expect(await paused()).toHaveLength(round);
    }
  });

  test("goes on counting one that can't be read", async ({ rig, expect, onTestFinished }) => {
    await addCrowd(await rig.bus());
    const { list } = await watcher(rig, onTestFinished);
    await list();
    await (await rig.client()).js.publish(`hookbus.${rig.namespace}.sessions.agent.damaged.log`, 'garbage');
    expect([await list(), await list()]).toMatchObject([{ unreadable: 1 }, { unreadable: 1 }]);
  });

  test('starts over when the store was replaced by one just as long', async ({ rig, expect, onTestFinished }) => {
    await addCrowd(await rig.bus());
    const { paused } = await watcher(rig, onTestFinished);
    expect(await paused()).toEqual([]);
    await (await rig.client()).streams.delete(logStream(rig));
    const bus = await rig.bus();
    await pause(bus, 'early');
    await addCrowd(bus, CROWD, 'later');
    expect(await paused()).toEqual(['early']);
  });
});
