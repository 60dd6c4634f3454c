import { type Fields, InvalidValue, sizeOf } from 'hookbus/internal/values';
import type { Content, SharedField } from 'hookbus/proto/bus';
import { ContentReader } from './content.js';
import type { Repeats } from './repeats.js';
import { fromRuns } from './runs.js';
import { attachmentsIn, placeList } from './shared-fields.js';

/** Each agent process that serves the conversation has up to three lists, and a reply for each hook that rewrites. */
const MAX_LISTS = 24;
const MAX_REPLIES = 32;
/** A message may be announced by itself, and turn up in a list only after the next two. */
const RECENT_KEPT = 2;
const SWEEP_SLACK_BYTES = 64 * 1024;
/** About what the heap needs for each value, for an entry with its digest, for a place in a list, and when empty. */
const BYTES_PER = { value: 48, entry: 160, place: 16, conversation: 2048 };

/** A call names a value or a list that is not held here. */
export class NotHeld extends InvalidValue {}

interface Entry {
  readonly digest: string;
  readonly value: unknown;
  readonly bytes: number;
  /** The last pass that met it, which finds repeats and garbage without a set. */
  pass: number;
}

interface List {
  readonly entries: readonly Entry[];
  readonly values: readonly unknown[];
}

const EMPTY: List = { entries: [], values: [] };

/** The digests that agents gave to the attachments that are held. */
export const attachmentDigests = new WeakMap<Uint8Array, string>();

/** What a replica holds of one conversation. Any of it may be dropped between two calls. */
export class HeldValues {
  readonly #entries = new Map<string, Entry>();
  readonly #lists = new Map<string, List>();
  /** By path, the latest values that were in no named list. */
  readonly #recent = new Map<string, Set<Entry>>();
  readonly #replies = new Map<string, { call: number; values: readonly unknown[] }>();
  #entryBytes = 0;
  #sweepAtBytes = SWEEP_SLACK_BYTES;
  #pass = 0;

  constructor(readonly conversation = '') {}

  /** About how much of the heap it takes up. */
  get bytes(): number {
    let bytes = BYTES_PER.conversation + this.#entryBytes;
    for (const { entries } of this.#lists.values()) bytes += entries.length * BYTES_PER.place;
    for (const { values } of this.#replies.values()) bytes += sizeOf(values) + values.length * BYTES_PER.entry;
    return bytes;
  }

  get digests(): string[] {
    return [...this.#entries.keys()];
  }

  /** Throws `NotHeld`, or another `InvalidValue`. */
  read(content: Content): Fields {
    const { digests, shared } = content;
    const digestAt = (id: number) => {
      const digest = digests[-id - 1];
      if (digest === undefined) throw new InvalidValue('it has an id without a digest');
      return digest;
    };
    const entryAt = (id: number) => this.#entries.get(digestAt(id)) ?? notHeld();
    const { fields, defined, repeats } = new ContentReader(content, (id) => entryAt(id).value);
    try {
      for (const [id, value] of defined) this.#add(digestAt(id), value);
      const attached = content.attachments.map(({ id }) => entryAt(id));
      if (attached.length > 0) this.#keepRecent('attachments', attached);
      for (const field of shared) placeList(fields, field.path, this.#build(field, entryAt, repeats).values);
      return fields;
    } finally {
      if (this.#entryBytes > this.#sweepAtBytes) this.#sweep();
    }
  }

  /** What the reply to that call wrote, if it is the latest that was kept for this caller. */
  writtenIn(caller: string, call: number): readonly unknown[] {
    const reply = this.#replies.get(caller);
    return reply?.call === call ? reply.values : EMPTY.values;
  }

  keepWritten(caller: string, call: number, values: readonly unknown[]): void {
    keepLatest(this.#replies, caller, { call, values }, MAX_REPLIES);
  }

  #add(digest: string, value: unknown): void {
    const isAttachment = value instanceof Uint8Array;
    if (isAttachment) attachmentDigests.set(value, digest);
    if (this.#entries.has(digest)) return;
    const bytes = BYTES_PER.entry + (isAttachment ? value.length : heapBytesOf(value));
    this.#entries.set(digest, { digest, value, bytes, pass: 0 });
    this.#entryBytes += bytes;
  }

  #build({ path, runs, base, name }: SharedField, entryAt: (id: number) => Entry, repeats: Repeats): List {
    const earlier = base ? (this.#lists.get(base) ?? notHeld()) : EMPTY;
    if (base && base === name) return earlier;
    const entries = fromRuns(runs, (number) => (number < 0 ? entryAt(number) : (earlier.entries[number] ?? outside())));
    const pass = ++this.#pass;
    const values = entries.map((entry) => {
      if (entry.pass === pass) repeats.count(entry.value);
      entry.pass = pass;
      return entry.value;
    });
    const list = { entries, values };
    this.#lists.delete(base);
    if (name) keepLatest(this.#lists, name, list, MAX_LISTS);
    else this.#keepRecent(path, entries);
    return list;
  }

  #keepRecent(path: string, entries: readonly Entry[]): void {
    const recent = this.#recent.get(path) ?? new Set();
    this.#recent.set(path, recent);
    for (const entry of entries) {
      recent.delete(entry);
      recent.add(entry);
    }
    for (const oldest of recent) {
      if (recent.size <= entries.length + RECENT_KEPT) break;
      recent.delete(oldest);
    }
  }

  /** Drops what the conversation has left behind. It runs when the size has doubled, so its cost is spread thin. */
  #sweep(): void {
    const pass = ++this.#pass;
    for (const { entries } of this.#lists.values()) for (const entry of entries) entry.pass = pass;
    for (const entries of this.#recent.values()) for (const entry of entries) entry.pass = pass;
    const attachments = new Set<Uint8Array>();
    for (const entry of this.#entries.values()) if (entry.pass === pass) attachmentsIn(entry.value, attachments);
    const inUse = new Set([...attachments].map((bytes) => attachmentDigests.get(bytes)));
    for (const entry of this.#entries.values()) {
      if (entry.pass === pass || inUse.has(entry.digest)) continue;
      this.#entries.delete(entry.digest);
      this.#entryBytes -= entry.bytes;
    }
    this.#sweepAtBytes = 2 * this.#entryBytes + SWEEP_SLACK_BYTES;
  }
}

function keepLatest<V>(map: Map<string, V>, key: string, value: V, max: number): void {
  map.delete(key);
  map.set(key, value);
  if (map.size > max) map.delete(map.keys().next().value as string);
}

/** Attachments have entries of their own. One character past Latin-1 makes every one in its string take two bytes. */
function heapBytesOf(value: unknown): number {
  if (typeof value === 'string') return BYTES_PER.value + value.length * (/[^\0-\xff]/.test(value) ? 2 : 1);
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return BYTES_PER.value;
  let bytes = BYTES_PER.value;
  if (Array.isArray(value)) for (const item of value) bytes += heapBytesOf(item);
  else for (const key in value) bytes += key.length + heapBytesOf((value as Fields)[key]);
  return bytes;
}

function notHeld(): never {
  throw new NotHeld('it names something that is not held');
}

function outside(): never {
  throw new InvalidValue('it names a position outside its earlier list');
}
