import { type HostTools, type ParseInput, ToolInputError } from 'hookbus/host';
import { toPlainJson } from 'hookbus/internal/values';
import type { StepsRequest_Parsed, StepsRequest_Tools } from 'hookbus/proto/host';
import { invalid, type Notify, readJson } from './wire.js';

type Outcome = StepsRequest_Parsed['outcome'];

const ENDED: Outcome = { $case: 'problem', value: 'The invocation ended before the input was read.' };

/** A tool's schema is in the caller's process, so the engine's `parse` asks the caller. */
export class RemoteParsers {
  readonly #waiting = new Map<number, (outcome: Outcome) => void>();
  #lastId = 0;
  #closed = false;

  constructor(private readonly notify: Notify) {}

  toolsOf({ names, parsing }: StepsRequest_Tools): HostTools {
    const parses = new Set(parsing);
    return new Map(names.map((name) => [name, parses.has(name) ? { parse: this.#parserOf(name) } : {}]));
  }

  answer(id: number, { outcome }: StepsRequest_Parsed): void {
    const resolve = this.#waiting.get(id);
    if (!resolve && !this.#closed)
      throw invalid(`No parse has the id ${id}. Answer each once, under the id that it holds.`);
    this.#waiting.delete(id);
    resolve?.(outcome);
  }

  /** The invocation can't end while a step waits for the caller. */
  close(): void {
    this.#closed = true;
    for (const resolve of this.#waiting.values()) resolve(ENDED);
  }

  #parserOf(name: string): ParseInput {
    return async (input) => {
      const outcome = await new Promise<Outcome>((resolve) => {
        if (this.#closed) return resolve(ENDED);
        const id = ++this.#lastId;
        this.#waiting.set(id, resolve);
        this.notify({ $case: 'parse', value: { id, name, input: toPlainJson(input) } });
      });
      if (outcome?.$case === 'input' && outcome.value) return readJson('parsed input', outcome.value);
      throw new ToolInputError(outcome?.value || "The input doesn't fit the tool's schema.");
    };
  }
}
