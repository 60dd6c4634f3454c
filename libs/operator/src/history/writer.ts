import { setTimeout as delay } from 'node:timers/promises';
import type { StreamState } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import { Connection, type ConnectOptions, connectOptionsSchema } from 'hookbus/internal/bus/connection';
import { isStoreFull, type Stream } from 'hookbus/internal/bus/store';
import { checkSetup } from 'hookbus/internal/setup';
import { z } from 'zod';
import { encodeRecord, type RunRecord, recordSchema } from './record.js';
import { historyStream, prefixOf } from './stream.js';
import { subjectOf } from './subjects.js';

const WRITE_PATIENCE_MS = 5000;
/** The part of a full history that goes at once, so that few writes have to make room. */
const TRIMMED_PART = 1 / 16;
/** A cluster's servers tell each other what they store at most every 250 ms. Until then, room that was made doesn't show. */
const CLUSTER_LAG_MS = 300;

interface WriterOptions extends ConnectOptions {
  /** How long records are kept. If it is left out, a history keeps its setting, and a new one keeps 30 days. */
  readonly keepMs?: number | undefined;
}

const optionsSchema = connectOptionsSchema.extend({ keepMs: z.int().min(1000).optional() });

/** Opens the namespace's history for writing, and makes it if need be. */
export async function connectHistoryWriter(options: WriterOptions = {}): Promise<HistoryWriter> {
  checkSetup<unknown>("The history's configuration", optionsSchema, options);
  const { keepMs, ...connectOptions } = options;
  const connection = await Connection.open('hookbus history', connectOptions);
  const stream = historyStream(connection, connection.manager, keepMs);
  await connection.starting('open the history', async () => {
    await stream.ensure();
    if (keepMs === undefined || (await stream.info()).config.max_age === nanos(keepMs)) return;
    await connection.manager.streams.update(stream.name, { max_age: nanos(keepMs) });
  });
  return new HistoryWriter(stream);
}

export class HistoryWriter {
  #trimming: Promise<void> | undefined;
  #hasWarned = false;

  constructor(private readonly stream: Stream) {}

  /** Stores a record in one write. A history that is full makes room by dropping its oldest records. */
  async append(record: RunRecord, signal = AbortSignal.timeout(WRITE_PATIENCE_MS)): Promise<void> {
    checkSetup<unknown>('The record', recordSchema, record);
    const { connection } = this.stream;
    const subject = subjectOf(prefixOf(connection), record);
    const data = encodeRecord(record, connection.pieceBytes - subject.length);
    // What to drop is chosen before the write that is refused. Otherwise each writer that was refused would drop a part
    // of its own, although another has just made room.
    let before: StreamState | undefined;
    for (;;) {
      try {
        await this.stream.publish({ subject, data }, signal);
        return;
      } catch (error) {
        if (!isStoreFull(error) || before?.messages === 0 || signal.aborted) throw error;
        // Otherwise every record would go, and this one would still be refused.
        if (before && !(await this.stream.headroom.fitsAlone(data.length))) throw error;
        if (before) this.#trimming ??= this.#trim(before).finally(() => (this.#trimming = undefined));
        await this.#trimming;
        before = (await this.stream.info()).state;
      }
    }
  }

  close(): Promise<void> {
    return this.stream.connection.close();
  }

  async #trim({ first_seq, messages }: StreamState): Promise<void> {
    const firstKept = first_seq + Math.ceil(messages * TRIMMED_PART);
    await (await this.stream.api()).streams.purge(this.stream.name, { seq: firstKept });
    if (this.stream.connection.isClustered) await delay(CLUSTER_LAG_MS);
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    process.emitWarning(
      `The decision log is full, and drops its oldest records early. Give JetStream more room, or raise the max_bytes of ${this.stream.name}.`,
    );
  }
}
