import { setTimeout as delay } from 'node:timers/promises';
import { DiscardPolicy } from '@nats-io/jetstream';
import { Kvm } from '@nats-io/kv';
import { nanos } from '@nats-io/transport-node';
import { checkSetup } from 'hookbus/internal/setup';
import { z } from 'zod';
import { type ConnectOptions, connectOptionsSchema } from '../connect-options.js';
import { Connection } from '../connection.js';
import { Codes, hasApiCode, isConflict, isStoreFull } from './refusals.js';
import { Stream } from './stream.js';

const MAX_BACKOFF_MS = 50;

export interface ConnectKeyValueOptions extends ConnectOptions {
  readonly bucket: string;
  /** How long a key outlives its last write. A bucket that exists keeps its own setting. */
  readonly ttlMs: number;
}

/** Text that several processes share. Keys are letters, digits, `-` and `_`. */
export interface KeyValue {
  get(key: string): Promise<string | undefined>;
  /**
   * Stores what `change` makes of the current value, unless that is `undefined`. If someone else writes in between,
   * `change` is called again, until `signal` aborts.
   */
  update(key: string, change: (current: string | undefined) => string | undefined, signal: AbortSignal): Promise<void>;
  close(): Promise<void>;
}

const optionsSchema = connectOptionsSchema.extend({
  bucket: z.string().regex(/^[\w-]{1,128}$/),
  ttlMs: z.int().min(100),
});

/** Opens a JetStream key-value bucket of the namespace, and makes it if need be. */
export async function connectKeyValue(options: ConnectKeyValueOptions): Promise<KeyValue> {
  checkSetup<unknown>("connectKeyValue's configuration", optionsSchema, options);
  const connection = await Connection.open(`hookbus ${options.bucket}`, options);
  const bucket = `hookbus_${connection.namespace}_${options.bucket}`;
  // Names may hold "_", so two namespaces could arrive at one bucket.
  const qualify = (key: string) => `${connection.namespace}.${key}`;
  const stream = new Stream(connection, 'bucket', {
    name: `KV_${bucket}`,
    subjects: [`$KV.${bucket}.>`],
    max_msgs_per_subject: 1,
    max_age: nanos(options.ttlMs),
    discard: DiscardPolicy.New,
  });
  const kv = await connection.starting(`open the bucket ${bucket}`, async () => {
    await stream.ensure();
    // Without direct gets, every read goes to the stream's leader and is current.
    return new Kvm(connection.js).open(bucket, { allow_direct: false });
  });

  async function read(key: string): Promise<{ value?: string; revision: number }> {
    try {
      if (!connection.connected) throw new Error('NATS is not reachable');
      const entry = await kv.get(qualify(key)).catch(async (error: unknown) => {
        if (!hasApiCode(error, Codes.StreamNotFound)) throw error;
        // NATS came back without its store.
        await stream.ensure();
        return kv.get(qualify(key));
      });
      return { value: entry?.operation === 'PUT' ? entry.string() : undefined, revision: entry?.revision ?? 0 };
    } catch (cause) {
      throw new Error(`Can't read the bucket ${bucket}: ${connection.explain(cause)}. Check NATS.`, { cause });
    }
  }

  /** Resolves with false if the key is no longer at that revision. */
  async function write(key: string, value: string, revision: number): Promise<boolean> {
    try {
      // A key that exists only replaces its value, so it goes on counting in a store that is full.
      if (revision === 0) await stream.headroom.take(value.length);
      await kv.put(qualify(key), value, { previousSeq: revision });
      return true;
    } catch (cause) {
      if (isConflict(cause)) return false;
      const advice = isStoreFull(cause) ? 'Give JetStream more room' : 'Check NATS';
      throw new Error(`Can't write to the bucket ${bucket}: ${connection.explain(cause)}. ${advice}.`, { cause });
    }
  }

  return {
    get: async (key) => (await read(key)).value,
    async update(key, change, signal) {
      for (let conflicts = 0; ; conflicts++) {
        signal.throwIfAborted();
        const { value, revision } = await read(key);
        const next = change(value);
        if (next === undefined || (await write(key, next, revision))) return;
        await delay(Math.random() * Math.min(2 ** conflicts, MAX_BACKOFF_MS));
      }
    },
    close: () => connection.close(),
  };
}
