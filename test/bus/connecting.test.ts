import { setTimeout as delay } from 'node:timers/promises';
import { inspect } from 'node:util';
import { SetupError } from 'hookbus';
import { freePort } from 'hookbus/testing';
import { describe } from 'vitest';
import { act, gate, guard, refusing, toolAgent } from './support/agents.js';
import { test } from './support/rig.js';

const USERS = `authorization { users = [
  { user: admin, password: "p@ss/word" }
  { user: deaf, password: secret, permissions: { subscribe: { deny: ["hookbus.*.svc.policy.all", "hookbus.*.svc.policy.reply.>"] } } }
] }`;
const ADMIN = { user: 'admin', pass: 'p@ss/word' };

describe.concurrent('connecting', () => {
  test('says how to start NATS when there is none', async ({ rig, expect }) => {
    const servers = `nats://127.0.0.1:${await freePort()}`;
    for (const start of [() => rig.bus({ servers }), () => rig.serve(refusing('policy'), { servers })]) {
      await expect(start()).rejects.toMatchObject({
        name: 'SetupError',
        message: expect.stringMatching(/Can't connect to NATS at 127.0.0.1:\d+.*nats-server -js/),
      });
    }
  });

  test('says so when NATS has no JetStream', async ({ rig, expect }) => {
    await rig.ownServer({ jetstream: false });
    await expect(rig.bus()).rejects.toThrow('has no JetStream');
  });

  test('refuses options that would leave an agent unguarded', async ({ rig, expect }) => {
    await expect(rig.bus({ required: ['policy'] } as never)).rejects.toThrow('required');
    await expect(rig.bus({ require: ['policy'], allow: [] })).rejects.toThrow('required but not allowed');
    await expect(rig.bus({ namespace: 'a.>' })).rejects.toThrow(SetupError);
  });

  test('takes credentials from the URL, and never echoes wrong ones', async ({ rig, expect }) => {
    const { port } = await rig.ownServer({ config: USERS });
    const at = (credentials) => ({ servers: `nats://${credentials}@127.0.0.1:${port}` });
    expect(await act(await rig.bus(at('admin:p%40ss%2Fword')))).toBe('ran');

    for (const options of [at('admin:hunter2'), at('hunter2'), { user: 'admin', pass: 'hunter2' }]) {
      const error = await rig.bus(options).catch((thrown) => thrown);
      expect(error.message).toContain('Check the credentials');
      expect(inspect(error, { depth: null })).not.toContain('hunter2');
    }
  });

  test('fails start-up, naming the subject, when a subscription is denied', async ({ rig, expect }) => {
    await rig.ownServer({ config: USERS });
    await expect(rig.serve(refusing('policy'), { user: 'deaf', pass: 'secret' })).rejects.toThrow(
      rig.subject('policy', 'all'),
    );
    expect(await act(await rig.bus(ADMIN))).toBe('ran');
  });

  test('fails closed, naming the subject, when an agent may not hear replies', async ({ rig, expect }) => {
    await rig.ownServer({ config: USERS });
    await rig.serve(refusing('policy'), ADMIN);
    await expect(act(await rig.bus({ user: 'deaf', pass: 'secret' }))).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining(rig.subject('policy', 'reply')),
    });
  });

  test('rides out a server that is silent for longer than one request waits', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    const { sessions } = await rig.bus();
    await nats.kill('SIGSTOP');
    const listing = sessions.summary({ agent: 'agent', sessionId: 'none' });
    const waking = delay(3000).then(() => nats.kill('SIGCONT'));
    expect(await listing.finally(() => waking)).toBeUndefined();
  });

  test('blocks while NATS is down, and recovers by itself', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    const [bus, worker] = [await rig.bus(), await rig.serve(refusing('policy'))];
    await nats.kill();
    await expect.poll(() => [bus.connected, worker.serving]).toEqual([false, false]);
    await expect(act(bus)).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining('NATS is not reachable'),
    });

    await nats.restart();
    await expect.poll(() => [bus.connected, worker.serving]).toEqual([true, true]);
    expect(await act(bus)).toBe('policy says no');
  });

  test('gets a verdict that was lost in a restart of NATS', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    const [judging, down] = [gate(), gate()];
    const judge = async (event) => {
      judging.open();
      await down.opened;
      event.cancel = 'no';
    };
    await rig.serve(guard('policy', judge, { timeoutMs: 20_000 }));
    const result = toolAgent({ bus: await rig.bus() }).invoke('go');
    await judging.opened;
    await nats.kill();
    down.open();
    await nats.restart();
    expect((await result).text).toBe('no');
  });
});
