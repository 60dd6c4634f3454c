// The short pass for a single nats-server from before 2.12: run it with HOOKBUS_NATS_SERVER naming one.
// A current server passes it too, but for the refusals.
import { textOf } from 'hookbus';
import { freePort } from 'hookbus/testing';
import { describe } from 'vitest';
import { OLD_NATS } from '../support/old-nats.js';
import { filesWith } from './store-support/files.js';
import { accountOf, fillConversations, MIB, observer, operate, serverOf } from './store-support/filling.js';
import { chatAgent, texts } from './support/agents.js';
import { test } from './support/rig.js';
import { read, say } from './support/sessions.js';

describe.runIf(OLD_NATS).concurrent('an old server is refused', () => {
  test('for confinement', async ({ rig, expect }) => {
    await expect(rig.bus({ role: 'agent' })).rejects.toThrow(
      /For confinement, hookbus needs nats-server 2\.12.*Upgrade/,
    );
  });

  test('in a cluster', async ({ rig, expect }) => {
    const address = `127.0.0.1:${await freePort()}`;
    await rig.ownServer({
      config: `server_name: a\ncluster { name: c, listen: "${address}", routes: ["nats://${address}"] }`,
    });
    await expect(rig.bus()).rejects.toThrow(/For a cluster, hookbus needs nats-server 2\.12.*Upgrade/);
  });
});

describe.concurrent('a single server of any version', () => {
  test('leaves room for operators and workers when conversations fill it', async ({ rig, expect }) => {
    await rig.ownServer({ config: serverOf(8 * MIB) });
    expect(await fillConversations(await rig.bus())).toMatchObject({ cause: { code: 'store_full' } });
    await operate(rig, expect);
  });

  test('drops no event from a queue that is nearly full', async ({ rig, expect }) => {
    await (await rig.serve(observer('audit'))).close();
    const [{ streams }, bus] = [await rig.client(), await rig.bus()];
    const queue = `hookbus+${rig.namespace}+queue+audit+log`;
    // In small steps, as an old server drops a message only when the next one very nearly fits.
    for (let limit = 5000; limit < 6000; limit += 20) {
      await streams.update(queue, { max_bytes: limit });
      for (
        let tries = 0;
        tries < 100 &&
        (await chatAgent({ bus })
          .invoke('hi')
          .catch(() => false));
        tries++
      );
    }
    const { state } = await streams.info(queue);
    expect(state.messages).toBeGreaterThan(3);
    expect(state).toMatchObject({ first_seq: 1, last_seq: state.messages });
  });

  test("gets back the room of an observer's large events", async ({ rig, expect }) => {
    await rig.ownServer({ config: accountOf('max_file: 8MB') });
    const lengths = [];
    await rig.serve(observer('audit', ({ message }) => void lengths.push(textOf(message).length)));
    const [bus, operator] = [await rig.bus(), await rig.operator()];
    for (let round = 0; round < 12; round++) {
      await chatAgent({ bus }).invoke('x'.repeat(1e6));
      await expect.poll(() => operator.queues()).toMatchObject([{ bytes: 0 }]);
    }
    expect(lengths.filter((length) => length === 1e6)).toHaveLength(12);
  });

  test('still finds a conversation after a full account has refused a write to it', async ({ rig, expect }) => {
    await rig.ownServer({ config: accountOf('max_file: 300000') });
    const bus = await rig.bus();
    await say(bus, 'kept', 'one');
    const { js, streams } = await rig.client();
    const { subject } = await streams.getMessage(`hookbus+${rig.namespace}+sessions`, { seq: 1 });
    await expect(js.publish(subject, 'x'.repeat(400_000))).rejects.toThrow('resource limits');
    expect(texts((await read(bus, 'kept')).transcript)).toEqual(['one', 'ok']);
    expect(texts(await say(bus, 'kept', 'two'))).toEqual(['one', 'ok', 'two']);
  });

  test('erases a deleted conversation', async ({ rig, expect }) => {
    const nats = await rig.ownServer();
    const bus = await rig.bus();
    for (const id of ['kept', 'secret', 'kept']) await say(bus, id, `${id}-text`.repeat(id === 'kept' ? 1 : 100_000));
    expect(await filesWith('secret-text', nats)).not.toEqual([]);
    await bus.sessions.delete({ agent: 'agent', sessionId: 'secret' });
    expect(await filesWith('secret-text', nats)).toEqual([]);
    await nats.restart();
    expect((await read(await rig.bus(), 'kept')).transcript).toHaveLength(4);
  });
});
