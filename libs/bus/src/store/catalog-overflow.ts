/**
 * Where the catalog's writes go when a single server's store is full to the last byte, as hookbus 0.1.0 or another
 * program can leave it. Such a server refuses every message, but still keeps consumers on its disk. So each write is
 * held in the metadata of a consumer that reads nothing, until there is room to move it into the bucket.
 */

import { createHash } from 'node:crypto';
import { deflateSync, inflateSync } from 'node:zlib';
import { AckPolicy } from '@nats-io/jetstream';
import type { KvEntry } from '@nats-io/kv';
import type { Connection } from '../connection.js';
import { unguessableToken } from '../wire/subjects.js';
import { hasMetadata } from './old-server.js';
import { Codes, hasApiCode } from './refusals.js';

const NAME_PREFIX = 'hookbus-overflow-';
/** A held write's revision is the one before plus this, so its whole part is the bucket's revision that it replaces. */
const STEP = 2 ** -16;

export interface HeldWrite extends KvEntry {
  readonly consumer: string;
}

export class CatalogOverflow {
  readonly #stream: string;

  constructor(
    private readonly connection: Connection,
    private readonly bucket: string,
  ) {
    this.#stream = `KV_${bucket}`;
  }

  /** A team may not touch the catalog's consumers, and a cluster's answers about them can lag. */
  get isAvailable(): boolean {
    const { connection } = this;
    return connection.role !== 'team' && !connection.isClustered && hasMetadata(connection);
  }

  /** Oldest first. Some may have been overtaken by a write to the bucket. */
  async list(): Promise<HeldWrite[]> {
    if (!this.isAvailable) return [];
    const writes: HeldWrite[] = [];
    for await (const { name, created, config } of this.connection.manager.consumers.list(this.#stream)) {
      if (!name.startsWith(NAME_PREFIX)) continue;
      const { key = '', revision, value: packed } = config.metadata ?? {};
      const value = packed ? inflateSync(Buffer.from(packed, 'base64')) : Buffer.alloc(0);
      writes.push({
        consumer: name,
        bucket: this.bucket,
        key,
        rawKey: key,
        value,
        length: value.length,
        created: new Date(created),
        revision: Number(revision),
        operation: packed ? 'PUT' : 'DEL',
        string: () => value.toString(),
        json: () => JSON.parse(value.toString()),
      });
    }
    return writes.sort((a, b) => a.revision - b.revision);
  }

  /** Holds a value, or without one a removal. Returns false if someone else has held a write after that revision. */
  async hold(key: string, after: number, value: Uint8Array | undefined): Promise<boolean> {
    const revision = String(after + STEP);
    const slot = createHash('sha256').update(`${key} ${revision}`).digest('hex');
    try {
      await this.connection.manager.consumers.add(this.#stream, {
        durable_name: NAME_PREFIX + slot.slice(0, 32),
        filter_subject: `$KV.${this.bucket}.+nothing`,
        ack_policy: AckPolicy.Explicit,
        // Without the token, the server would take two equal writes for one, and tell both writers that they won.
        metadata: {
          key,
          revision,
          token: unguessableToken(),
          ...(value && { value: deflateSync(value).toString('base64') }),
        },
      });
      return true;
    } catch (error) {
      if (hasApiCode(error, Codes.ConsumerExists)) return false;
      throw error;
    }
  }

  async forget({ consumer }: HeldWrite): Promise<void> {
    await this.connection.manager.consumers.delete(this.#stream, consumer);
  }
}

/** The later of what the bucket has for a key, and what is held for it. */
export function latest(key: string, inBucket: KvEntry | null, held: readonly HeldWrite[]): KvEntry | null {
  return held.findLast((write) => write.key === key && write.revision > (inBucket?.revision ?? 0)) ?? inBucket;
}
