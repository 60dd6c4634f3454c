import { fstatSync, openSync, readdirSync, readSync, writeSync } from 'node:fs';
import { join } from 'node:path';

interface OnEvent {
  readonly event: string;
  readonly eventId: string;
  readonly stepId: string;
}

/** What the context of a tool or a hook said. A pause divides an order into two invocations. */
export interface Origin {
  readonly order: string;
  readonly invocation: string;
  /** The identity and the attributes. */
  readonly caller: string;
}

interface Verdict {
  readonly release: string;
  readonly call: string;
  readonly input: string;
  readonly refused: boolean;
}

/** Something that a tool or a hook really did. */
export type Deed = Origin &
  (
    | { readonly kind: 'ran'; readonly call: string; readonly input: string }
    | { readonly kind: 'judging'; readonly release: string; readonly hook: string; readonly eventId: string }
    | ({ readonly kind: 'judged' } & Verdict)
    /** A callback in the agent, and one in the ledger's worker. */
    | ({ readonly kind: 'fired' } & OnEvent)
    | ({ readonly kind: 'served'; readonly agentLost: boolean } & OnEvent)
    /** The agent tried the ledger's callback, and it failed. */
    | ({ readonly kind: 'undelivered' } & OnEvent)
    | ({ readonly kind: 'observed' } & OnEvent)
  );

export type Entry = Deed & { readonly at: number; readonly by: string };

export function entriesOf<Kind extends Entry['kind']>(entries: readonly Entry[], kind: Kind) {
  return entries.filter((entry): entry is Extract<Entry, { kind: Kind }> => entry.kind === kind);
}

/** A file for each process. Writes aren't buffered, so they outlive a SIGKILL. */
export function openJournal(folder: string, by: string): (deed: Deed) => void {
  const file = openSync(join(folder, `${by}.jsonl`), 'a');
  return (deed) => void writeSync(file, `${JSON.stringify({ ...deed, at: Date.now(), by })}\n`);
}

/** Follows all the journals in a folder. */
export class Journals {
  readonly #entries: Entry[] = [];
  readonly #files = new Map<string, { file: number; offset: number }>();

  constructor(private readonly folder: string) {}

  read(): readonly Entry[] {
    for (const name of readdirSync(this.folder).filter((name) => name.endsWith('.jsonl'))) {
      const place = this.#files.get(name) ?? { file: openSync(join(this.folder, name), 'r'), offset: 0 };
      this.#files.set(name, place);
      const fresh = Buffer.alloc(fstatSync(place.file).size - place.offset);
      readSync(place.file, fresh, 0, fresh.length, place.offset);
      // The last line may be half written.
      const whole = fresh.subarray(0, fresh.lastIndexOf('\n') + 1);
      place.offset += whole.length;
      for (const line of whole.toString().split('\n')) if (line) this.#entries.push(JSON.parse(line) as Entry);
    }
    return this.#entries;
  }
}
