import { createHash } from 'node:crypto';
import { DiscardPolicy, type JsMsg, type StoredMsg } from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Message, Pending } from 'hookbus';
import type { Connection } from 'hookbus/internal/bus/connection';
import { Bodies, lastOverlooked, Stream, UnfinishedWrites } from 'hookbus/internal/bus/store';
import { tryDecode } from 'hookbus/internal/bus/wire';
import { openQuestions } from 'hookbus/internal/contract';
import { messageSchema, pendingSchema } from 'hookbus/internal/events';
import { checkName, checkSetup } from 'hookbus/internal/setup';
import { anyObject, assertFits, assertFitsOnce, type Fields, InvalidValue } from 'hookbus/internal/values';
import { SessionRecord } from 'hookbus/proto/bus';
import { z } from 'zod';
import { SessionError } from './session-error.js';

const FORMAT = 1;
/** Format 1 with an owner. A reader that knows nothing of owners would serve it to anyone, so it must refuse it. */
const OWNED_FORMAT = 2;
/** Format 1 or 2 with a pause that records its caller and refusals, which an earlier reader would take for damage. */
const PAUSE_FORMAT = 3;
/** Any of those with a state. An earlier reader would go on without it, and so lose it. */
const STATE_FORMAT = 4;
/** Any of those, paused in a sub-agent. An earlier reader doesn't know that some of the batch's calls have run. */
const SUB_AGENT_FORMAT = 5;
/** Any of those with attributes. An earlier writer would drop them, and an erasure would then miss the conversation. */
const ATTRIBUTES_FORMAT = 6;
const READ_BATCH = 256;
const READ_TIMEOUT_MS = 5000;

export interface SessionKey {
  readonly agent: string;
  readonly sessionId: string;
}

const contentSchema = z
  .object({
    messages: z.array(z.unknown()),
    digests: z.array(z.string()).optional(),
    pending: pendingSchema.optional(),
    state: anyObject.optional(),
  })
  .refine(({ messages, digests = messages }) => digests.length === messages.length, 'its digests are damaged');

interface Content {
  readonly messages: Message[];
  readonly digests?: string[] | undefined;
  readonly pending?: Pending | undefined;
  readonly state?: Fields | undefined;
}

export interface Entry {
  readonly sequence: number;
  readonly record: SessionRecord;
}

export type OpenEntry = Entry & Content;

export function logsOf(connection: Connection): Stream {
  return new Stream(connection, 'conversations', {
    name: `hookbus+${connection.namespace}+sessions`,
    subjects: [`${prefixOf(connection)}.>`],
    discard: DiscardPolicy.New,
    duplicate_window: nanos(30_000),
  });
}

export function unfinishedOf(logs: Stream): UnfinishedWrites {
  // No agent's name holds a "+".
  return new UnfinishedWrites(logs, `${prefixOf(logs.connection)}.+unfinished`);
}

export function prefixOf({ namespace }: Connection): string {
  return `hookbus.${namespace}.sessions`;
}

/** Two subject tokens. An id may be any text, so only its digest goes into a subject. */
export function tokensOf({ agent, sessionId }: SessionKey): string {
  checkName('agent name', agent);
  checkSetup('The session id', z.string(), sessionId);
  return `${agent}.${createHash('sha256').update(JSON.stringify(sessionId)).digest('hex')}`;
}

/** Matches the records of an agent's conversations, or with `*` those of all. */
export function logSubjectsOf(connection: Connection, agent: string): string {
  return `${prefixOf(connection)}.${agent}.*.log`;
}

export function tokensIn(connection: Connection, logSubject: string): string {
  return logSubject.slice(prefixOf(connection).length + 1, -'.log'.length);
}

/** One conversation's records, which are only ever appended. */
export class SessionLog {
  readonly #subject: string;
  readonly #prefix: string;
  readonly #bodies: Bodies;
  /** Where the server takes the log to end. */
  #end = 0;

  constructor(
    private readonly logs: Stream,
    tokens: string,
  ) {
    this.#prefix = `${prefixOf(logs.connection)}.${tokens}`;
    this.#subject = `${this.#prefix}.log`;
    this.#bodies = new Bodies(logs, this.#prefix, unfinishedOf(logs));
  }

  async last(): Promise<(Entry & { storedAt: Date }) | undefined> {
    const known = await this.logs.last(this.#subject);
    this.#end = known?.seq ?? 0;
    const message = known ?? (await lastOverlooked(this.logs, this.#subject));
    return message ? { sequence: message.seq, record: readRecord(message.data), storedAt: message.time } : undefined;
  }

  /**
   * The entries from one sequence up to and including `last`. `after` is the id of the record before them, if that is
   * known, and `few` says that they are not many.
   */
  async read(from: number, last: Entry, { after, few }: { after?: string; few?: boolean } = {}): Promise<OpenEntry[]> {
    const entries: OpenEntry[] = [];
    const precedesLast = (id: string | undefined) => Boolean(id) && id === last.record.previousId;
    if (from < last.sequence && !precedesLast(after)) {
      const records = few || this.logs.connection.isClustered ? this.#oneByOne(from) : this.#inBatches(from);
      for await (const { seq, data } of records) {
        if (seq >= last.sequence) break;
        const record = readRecord(data);
        entries.push(await this.#open({ sequence: seq, record }));
        if (precedesLast(record.id)) break;
      }
    }
    entries.push(await this.#open(last));
    return entries;
  }

  async entryAt(sequence: number): Promise<OpenEntry | undefined> {
    const message = await this.logs.next(this.#subject, sequence);
    return message?.seq === sequence ? this.#open({ sequence, record: readRecord(message.data) }) : undefined;
  }

  /** Whether the conversation, as this entry leaves it, has a question that can still be answered. */
  async isPaused(entry: Entry): Promise<boolean> {
    return entry.record.paused && openQuestions((await this.#open(entry)).pending).length > 0;
  }

  /** Fails unless the log still ends where this object last read or wrote it. Resolves with the record's sequence. */
  async append(fields: Omit<SessionRecord, 'format' | 'body'>, content: Content, signal: AbortSignal): Promise<number> {
    const after = this.#end;
    const format = formatFor(fields, content);
    this.#end = await this.#bodies.store(content, signal, (body) => {
      const data = SessionRecord.encode({ ...fields, format, body }).finish();
      return this.logs.publish({ subject: this.#subject, data, after }, signal);
    });
    return this.#end;
  }

  /** The keys of the pieces that the records from this sequence on refer to, with an empty one for each small record. */
  async piecesKeysFrom(from: number): Promise<string[]> {
    const keys: string[] = [];
    for await (const { data } of this.logs.messages(this.#subject, from))
      keys.push(tryDecode(SessionRecord, data)?.body?.piecesKey ?? '');
    return keys;
  }

  /**
   * Returns whether there was anything to delete. The oldest record goes first, so that a deletion that is cut short
   * keeps the conversation's owner, and never brings back an earlier state such as a pause that was answered.
   */
  delete(): Promise<boolean> {
    return this.logs.erase(`${this.#prefix}.>`);
  }

  async *#inBatches(from: number): AsyncGenerator<JsMsg> {
    const { js } = this.logs.connection;
    const consumer = await js.consumers.get(this.logs.name, { filter_subjects: this.#subject, opt_start_seq: from });
    try {
      for (;;) {
        const batch = await consumer.fetch({ max_messages: READ_BATCH, expires: READ_TIMEOUT_MS });
        yield* batch;
        if (batch.getReceived() === 0) throw new Error('its records stopped coming');
      }
    } finally {
      void consumer.delete().catch(() => {});
    }
  }

  /** A cluster may place a new consumer on a node that has died, so there each record is asked of the leader. */
  async *#oneByOne(from: number): AsyncGenerator<StoredMsg> {
    yield* this.logs.messages(this.#subject, from);
    throw new Error('its records stopped coming');
  }

  async #open(entry: Entry): Promise<OpenEntry> {
    const content = await this.#bodies.read(entry.record.body);
    assertFits(contentSchema, content);
    const { messages, digests, pending, state } = content;
    for (const [index, message] of messages.entries()) assertFitsOnce(messageSchema, message, ['messages', index]);
    return { sequence: entry.sequence, record: entry.record, messages: messages as Message[], digests, pending, state };
  }
}

/** The oldest format that can hold the record, so that earlier releases read all that they understand. */
function formatFor(
  { ownerJson, stateAt, attributesJson }: Pick<SessionRecord, 'ownerJson' | 'stateAt' | 'attributesJson'>,
  { pending, state }: Content,
): number {
  if (attributesJson !== '') return ATTRIBUTES_FORMAT;
  if (pending?.delegation) return SUB_AGENT_FORMAT;
  if (state || stateAt > 0) return STATE_FORMAT;
  if (pending && ('caller' in pending || 'refusals' in pending)) return PAUSE_FORMAT;
  return ownerJson === '' ? FORMAT : OWNED_FORMAT;
}

function readRecord(bytes: Uint8Array): SessionRecord {
  const record = tryDecode(SessionRecord, bytes);
  if (!record?.format) throw new InvalidValue('one of its records is not a record');
  if (record.format > ATTRIBUTES_FORMAT || (record.format === OWNED_FORMAT && record.ownerJson === '')) {
    throw new SessionError(
      'newer_format',
      `The conversation is stored in format ${record.format}. Upgrade hookbus to open it.`,
    );
  }
  if (![record.historySince, record.stateAt].every((sequence) => Number.isSafeInteger(sequence) && sequence >= 0))
    throw new InvalidValue('one of its records is damaged');
  return record;
}
