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
const MAX_TRIMS = 4;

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
    for (let trims = 0; ; trims++) {
      try {
        await this.stream.publish({ subject, data }, signal);
        return;
      } catch (error) {
        if (!isStoreFull(error) || trims === MAX_TRIMS) throw error;
        this.#trimming ??= this.#trim().finally(() => (this.#trimming = undefined));
        await this.#trimming;
      }
    }
  }

  close(): Promise<void> {
    return this.stream.connection.close();
  }

  async #trim(): Promise<void> {
    const { state } = await this.stream.info();
    const keep = Math.floor(state.messages * (1 - TRIMMED_PART));
    await (await this.stream.api()).streams.purge(this.stream.name, { keep });
    if (this.#hasWarned) return;
    this.#hasWarned = true;
    process.emitWarning(
      `The decision log is full, and drops its oldest records early. Give JetStream more room, or raise the max_bytes of ${this.stream.name}.`,
    );
  }
}
