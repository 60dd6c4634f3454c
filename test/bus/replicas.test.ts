import { setTimeout as delay } from 'node:timers/promises';
import { ALL_EVENTS, BeforeInvocationEvent, BeforeToolCallEvent } from 'hookbus';
import { describe } from 'vitest';
import { act, gate, guard, provider, refusing, toolAgent } from './support/agents.js';
import { test } from './support/rig.js';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

describe.concurrent('replicas', () => {
  test('share invocations, each of which stays with one', async ({ rig, expect }) => {
    const seen = new Map();
    for (const replica of ['a', 'b']) {
      const note = ({ context: { invocationId: id } }) => void seen.set(id, (seen.get(id) ?? '') + replica);
      await rig.serve(provider('policy', (registry) => ALL_EVENTS.forEach((type) => registry.addCallback(type, note))));
    }
    const bus = await rig.bus();
    // An agent uses a replica only once that one has answered its roll call.
    const afterSomeInvocations = () => Promise.all(times(20, () => act(bus))).then(() => new Set(seen.values()));
    await expect.poll(afterSomeInvocations).toEqual(new Set(['a'.repeat(14), 'b'.repeat(14)]));
  });

  test('handle calls at the same time, and answer all that are pending when they close', async ({ rig, expect }) => {
    const released = gate();
    let pending = 0;
    const judge = async (event) => {
      pending++;
      await released.opened;
      event.cancel = 'answered';
    };
    const worker = await rig.serve(guard('policy', judge, { timeoutMs: 20_000 }));
    const bus = await rig.bus();
    const answers = Promise.all(times(20, () => act(bus)));
    await expect.poll(() => pending).toBe(20);
    const closed = worker.close();
    await expect(act(bus)).rejects.toMatchObject({ code: 'unavailable' });
    released.open();
    expect(await answers).toEqual(times(20, () => 'answered'));
    await closed;
  });

  test('are sent a slow hook only once', async ({ rig, expect }) => {
    let calls = 0;
    const slow = guard('policy', () => (calls++, delay(2000)), { timeoutMs: 20_000 });
    await rig.serve(slow);
    expect(await act(await rig.bus())).toBe('ran');
    expect(calls).toBe(1);
  });

  test('refuse a flood as overloaded, and recover', async ({ rig, expect }) => {
    const released = gate();
    await rig.serve(
      guard('policy', () => released.opened, { timeoutMs: 20_000 }),
      { concurrency: 2, maxQueue: 3 },
    );
    const bus = await rig.bus();
    const endings = [];
    const flood = times(30, () =>
      act(bus)
        .catch(({ code }) => code)
        .then((ending) => endings.push(ending)),
    );
    await expect.poll(() => endings.length).toBe(25);
    released.open();
    await Promise.all(flood);
    expect(endings).toEqual([...times(25, () => 'overloaded'), ...times(5, () => 'ran')]);
    expect(await act(bus)).toBe('ran');
  });

  test('stop a hook whose caller has given up', async ({ rig, expect }) => {
    let signal;
    await rig.serve(guard('policy', (event) => new Promise(() => (signal = event.signal)), { timeoutMs: 60_000 }));
    const caller = new AbortController();
    const result = toolAgent({ bus: await rig.bus() }).invoke('go', { signal: caller.signal });
    await expect.poll(() => signal?.aborted).toBe(false);
    caller.abort(new Error('never mind'));
    await expect(result).rejects.toThrow('never mind');
    await expect.poll(() => signal.aborted).toBe(true);
  });

  test('never let another hook answer for a guard that a new version dropped', async ({ rig, expect }) => {
    const version = (...guards) =>
      provider('policy', (registry) => guards.forEach((judge) => registry.addGuard(BeforeToolCallEvent, judge)));
    const old = await rig.serve(
      version(
        (event) => (event.cancel = 'no'),
        () => {},
      ),
    );
    const agent = toolAgent({ bus: await rig.bus() });
    agent.hooks.addCallback(BeforeInvocationEvent, async () => {
      await rig.serve(
        version(() => {}),
        { promote: true },
      );
      await old.close();
    });
    await expect(agent.invoke('go')).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('deployed anew'),
    });
  });

  test('take over an invocation from one that has left', async ({ rig, expect }) => {
    const leaving = await rig.serve(guard('policy', () => {}));
    const agent = toolAgent({ bus: await rig.bus() });
    agent.hooks.addCallback(BeforeInvocationEvent, async () => {
      await rig.serve(refusing('policy'));
      await leaving.close();
    });
    expect((await agent.invoke('go')).text).toBe('policy says no');
  });
});

// Not beside the others, as it stops their process too.
test("an operator whose own process stalls doesn't take the replicas for gone", async ({ rig, expect }) => {
  await rig.serve(guard('policy', () => {}));
  const [operator, { nats }] = await Promise.all([rig.operator(), rig.client()]);
  const stall = () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500);
  nats.subscribe(rig.subject('policy', 'all'), { callback: stall });
  await nats.flush();
  expect((await operator.services())[0].replicas).toHaveLength(1);
});
