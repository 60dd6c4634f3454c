import { z } from 'zod';
import type { Finding } from './finding.js';
import type { DetectionOptions, Detector } from './options.js';

/** Enough for a name or a postal address. */
const DEFAULT_MAX_LENGTH = 100;

const findingsSchema = z.array(z.object({ start: z.int().nonnegative(), end: z.int(), label: z.string().min(1) }));

/** A user's detector, whose answers are checked: a span that can't be masked must not pass for "nothing found". */
export class PluggedDetector {
  readonly maxLength: number;
  readonly #find: Detector;
  readonly #name: string;
  /** The other labels that a redacted text may hold. */
  readonly #labels: readonly string[];

  constructor(given: DetectionOptions['detectors'][number], index: number, labels: readonly string[]) {
    this.#labels = labels;
    this.#find = typeof given === 'function' ? given : given.find;
    this.maxLength = typeof given === 'function' ? DEFAULT_MAX_LENGTH : given.maxLength;
    this.#name = `detectors[${index}]`;
  }

  async find(text: string, signal: AbortSignal = new AbortController().signal): Promise<Finding[]> {
    if (text.trim() === '') return [];
    signal.throwIfAborted();
    const { data } = findingsSchema.safeParse(await this.#find(text, { signal }));
    if (!data?.every(({ start, end }) => start < end && end <= text.length)) {
      throw new TypeError(
        `${this.#name} gave an answer that can't be used. Return a list of { start, end, label }, with 0 <= start < end <= text.length.`,
      );
    }
    const findings = data.map(({ start, end, label }) => ({ start, end, label: label.toUpperCase() }));
    // A reply is scanned again once it is redacted, and "EMAIL" in brackets is then no company's name.
    return findings.filter(({ start, end, label }) => {
      const enclosing = /^\[([^\]]+)\]$/.exec(
        text.slice(start - Number(text[start] !== '['), end + Number(text[end - 1] !== ']')),
      )?.[1];
      return enclosing === undefined || (enclosing !== label && !this.#labels.includes(enclosing));
    });
  }
}
