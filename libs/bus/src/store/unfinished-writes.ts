import type { StoredMsg } from '@nats-io/jetstream';
import type { Stream } from './stream.js';

const LOOK_INTERVAL_MS = 5000;
/** A writer gives up unless each of its messages is stored within this time of its sending the one before. */
export const STEP_MS = 25_000;
/** A write that has stood still for this long has no writer any more. */
const ABANDONED_MS = STEP_MS + 10_000;

export interface UnfinishedWrite {
  /** What the subjects of its record and its pieces start with. */
  readonly prefix: string;
  readonly key: string;
  /** Its record, if there is one, has this sequence or a later one. */
  readonly from: number;
}

export function pieceSubject({ prefix, key }: Omit<UnfinishedWrite, 'from'>, index: number | '*'): string {
  return `${prefix}.piece.${key}.${index}`;
}

/** Notes in a stream of the pieces that may lack a record, so that others can free them if their writer dies. */
export class UnfinishedWrites {
  /** By the note's sequence. Times are this process's own, so that no two clocks need agree. */
  #sightings = new Map<number, { pieces: number; since: number }>();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly stream: Stream,
    private readonly notes: string,
  ) {}

  /** Resolves with a function that removes the note. Without `from`, the record is yet to be written. */
  async note(
    { prefix, key, from = 0 }: { prefix: string; key: string; from?: number },
    signal: AbortSignal,
  ): Promise<() => Promise<void>> {
    const note = { subject: `${this.notes}.${key}`, data: Buffer.from(`${from} ${prefix}`), isNote: from > 0 };
    const sequence = await this.stream.publish(note, signal);
    // One that stays is collected.
    return () => this.stream.delete(sequence).catch(() => {});
  }

  /** Until the connection closes, erases the pieces of abandoned writes that no record refers to. */
  keepCollecting(isRecorded: (write: UnfinishedWrite) => Promise<boolean>): void {
    if (this.#timer) return;
    const { connection } = this.stream;
    connection.on('reconnect', this.#startOver);
    const look = async () => {
      if (connection.closed) return;
      await this.#collect(isRecorded).catch(() => {});
      this.#timer?.refresh();
    };
    this.#timer = setTimeout(() => void look(), LOOK_INTERVAL_MS).unref();
  }

  stopCollecting(): void {
    this.stream.connection.off('reconnect', this.#startOver);
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** A writer could make no progress while NATS was away. */
  readonly #startOver = (): void => this.#sightings.clear();

  async #collect(isRecorded: (write: UnfinishedWrite) => Promise<boolean>): Promise<void> {
    const earlier = this.#sightings;
    this.#sightings = new Map();
    if ((await this.#count(`${this.notes}.*`)) === 0) return;
    for await (const note of this.stream.messages(`${this.notes}.*`)) {
      const write = readNote(note);
      const pieces = write ? await this.#count(pieceSubject(write, '*')) : 0;
      const seen = earlier.get(note.seq);
      const since = seen?.pieces === pieces ? seen.since : performance.now();
      this.#sightings.set(note.seq, { pieces, since });
      if (performance.now() - since < ABANDONED_MS) continue;
      try {
        if (write && pieces > 0 && !(await isRecorded(write))) await this.stream.erase(pieceSubject(write, '*'));
        await this.stream.delete(note.seq);
      } catch {
        // It is tried again at the next look, and doesn't hold up the others.
      }
    }
  }

  async #count(filter: string): Promise<number> {
    return Object.keys((await this.stream.info(filter)).state.subjects ?? {}).length;
  }
}

function readNote(note: StoredMsg): UnfinishedWrite | undefined {
  const [, from, prefix] = /^(\d{1,15}) ([^\s*>]+)$/.exec(note.string()) ?? [];
  const key = note.subject.slice(note.subject.lastIndexOf('.') + 1);
  return prefix ? { prefix, key, from: Number(from) || note.seq } : undefined;
}
