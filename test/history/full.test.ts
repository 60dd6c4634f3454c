import { randomBytes, randomUUID } from 'node:crypto';
import { connectHistoryWriter } from 'hookbus/bus';
import { describe, vi } from 'vitest';
import { accountOf, MIB, serverOf } from '../bus/store-support/filling.js';
import { startNodes } from '../bus/store-support/nodes.js';
import { test } from '../bus/support/rig.js';
import { OLD_NATS } from '../support/old-nats.js';
import { record } from './support.js';

vi.setConfig({ testTimeout: 120_000 });

const STORE_BYTES = 4 * MIB;
const RECORD_BYTES = 1700;
const PATIENCE_MS = 60_000;

const STORES = {
  'a server': (rig) => rig.ownServer({ config: serverOf(STORE_BYTES) }),
  'an account': (rig) => rig.ownServer({ config: accountOf(`max_file: ${STORE_BYTES}`) }),
  async 'a cluster'(rig, onTestFinished) {
    [rig.nats] = (await startNodes(3, onTestFinished, serverOf(STORE_BYTES))).nodes;
  },
};

/** A third of the room that neither the catalog's reserve nor other streams take. */
const shareBeside = (otherBytes: number) => ((STORE_BYTES * 31) / 32 - otherBytes) / 3;

async function openHistory({ rig, onTestFinished }, options = {}) {
  // It makes the catalog, by which a cluster's store is measured.
  await rig.operator();
  const writers = await Promise.all([1, 2, 3].map(() => connectHistoryWriter({ ...rig.options, ...options })));
  for (const writer of writers) onTestFinished(() => writer.close());
  const { streams, js } = await rig.client();
  const state = async () => (await streams.info(`hookbus+${rig.namespace}+history`)).state;
  const append = (writer = writers[0], traceBytes = 1200) =>
    writer.append(
      record(randomUUID(), { traceId: randomBytes(traceBytes).toString('hex') }),
      AbortSignal.timeout(PATIENCE_MS),
    );

  /** Writes this many bytes as three busy workers do. Resolves with the least that the history held once it was full. */
  async function flood(bytes: number) {
    let [left, least] = [bytes, Infinity];
    const { first_seq } = await state();
    const keepWriting = async (writer) => {
      for (; left > 0; left -= RECORD_BYTES) {
        await append(writer);
        const now = await state();
        if (now.first_seq > Math.max(first_seq, 1)) least = Math.min(least, now.bytes);
      }
    };
    await Promise.all(writers.flatMap((writer) => Array.from({ length: 16 }, () => keepWriting(writer))));
    return least;
  }
  return { streams, js, state, append, flood };
}

describe('a history that is full', () => {
  test('loses no more than a sixteenth at a time, however many write', async ({ rig, expect, onTestFinished }) => {
    const { flood } = await openHistory({ rig, onTestFinished }, { storeLimits: { history: 4 * MIB } });
    const usable = 4 * MIB * (OLD_NATS ? 15 / 16 : 1);
    expect((await flood(7 * MIB)) / usable).toBeGreaterThan(0.89);
  });

  test('keeps its records when one comes that could never fit', async ({ rig, expect, onTestFinished }) => {
    const { append, state } = await openHistory({ rig, onTestFinished }, { storeLimits: { history: 2 ** 16 } });
    for (let count = 0; count < 10; count++) await append();
    await expect(append(undefined, 100_000)).rejects.toThrow();
    expect(await state()).toMatchObject({ messages: 10 });
  });

  test('keeps its records when other streams leave no room for any', async ({ rig, expect, onTestFinished }) => {
    await STORES['a server'](rig);
    const { streams, js, state, append } = await openHistory({ rig, onTestFinished });
    for (let count = 0; count < 20; count++) await append();
    await streams.add({ name: 'other', subjects: ['other'] });
    await expect(async () => {
      for (;;) await js.publish('other', Buffer.alloc(2 ** 14));
    }).rejects.toThrow();
    await expect(async () => {
      for (;;) await append();
    }).rejects.toThrow();
    expect(await state()).toMatchObject({ first_seq: 1 });

    await streams.delete('other');
    await append();
  });

  test('makes room for a record that takes most of it', async ({ rig, expect, onTestFinished }) => {
    const { append, state } = await openHistory({ rig, onTestFinished }, { storeLimits: { history: 2 ** 16 } });
    for (let count = 0; count < 30; count++) await append();
    await append(undefined, 40_000);
    expect((await state()).messages).toBeGreaterThan(1);
  });

  test.for(Object.keys(STORES))(
    'shrinks to its share of %s, refuses no record, and grows back',
    async (store, { rig, expect, onTestFinished, skip }) => {
      if (OLD_NATS && store === 'a cluster') skip();
      await STORES[store](rig, onTestFinished);
      const { streams, js, state, append, flood } = await openHistory({ rig, onTestFinished });
      async function expectShareBeside(otherBytes: number) {
        const part = (await state()).bytes / shareBeside(otherBytes);
        expect(part).toBeGreaterThan(0.8);
        expect(part).toBeLessThan(1.1);
      }
      await flood(1.5 * shareBeside(0));
      await expectShareBeside(0);

      const otherBytes = 2.25 * MIB;
      const copies = store === 'a cluster' ? 3 : 1;
      await streams.add({ name: 'other', subjects: ['other'], num_replicas: copies });
      for (let bytes = 0; bytes < otherBytes; bytes += MIB / 4) await js.publish('other', Buffer.alloc(MIB / 4));
      const manager = await js.jetstreamManager();
      const counted = async () => (await manager.getAccountInfo()).storage / copies - (await state()).bytes;
      await expect.poll(counted, { timeout: PATIENCE_MS }).toBeGreaterThan(otherBytes);
      // A writer notices that the room has gone only after some more records.
      while ((await state()).bytes > shareBeside(otherBytes)) await append();
      await expectShareBeside(otherBytes);

      await streams.delete('other');
      while ((await state()).bytes < shareBeside(0) * 0.9) await flood(shareBeside(0) / 4);
      await expectShareBeside(0);
    },
  );
});
