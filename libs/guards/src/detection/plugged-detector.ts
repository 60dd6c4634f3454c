import type { Finding } from './finding.js';
import type { DetectionOptions, Detector } from './options.js';

/** Enough for a name or a postal address. */
const DEFAULT_MAX_LENGTH = 100;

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
    const answer = await this.#find(text, { signal });
    const problem = problemWith(answer, text.length);
    if (problem) throw new TypeError(`${this.#name} gave an answer that can't be used: ${problem}.`);
    const findings = answer.map(({ start, end, label }) => ({ start, end, label: label.toUpperCase() }));
    // A reply is scanned again once it is redacted, and "EMAIL" in brackets is then no company's name.
    return findings.filter(({ start, end, label }) => {
      const enclosing = /^\[([^\]]+)\]$/.exec(
        text.slice(start - Number(text[start] !== '['), end + Number(text[end - 1] !== ']')),
      )?.[1];
      return enclosing === undefined || (enclosing !== label && !this.#labels.includes(enclosing));
    });
  }
}

/** It names types and positions only, since the answer may hold the very values that are to be hidden. */
function problemWith(answer: unknown, length: number): string | undefined {
  if (!Array.isArray(answer)) {
    return `it is ${typeOf(answer)}. Return a list of { start, end, label }, or [] if there is nothing to mask`;
  }
  for (const [index, finding] of answer.entries()) {
    const problem = problemWithFinding(finding, length);
    if (problem) return `item ${index} ${problem}`;
  }
  return undefined;
}

function problemWithFinding(finding: unknown, length: number): string | undefined {
  if (typeOf(finding) !== 'an object') return `is ${typeOf(finding)}, not { start, end, label }`;
  const { start, end, label } = finding as Finding;
  for (const [name, position] of Object.entries({ start, end })) {
    if (!Number.isInteger(position)) {
      return `needs a whole number as its ${name}, and has ${typeof position === 'number' ? position : typeOf(position)}`;
    }
  }
  if (start < 0) return `starts at ${start}, before the text`;
  if (end <= start) return `ends at ${end}, which is not after its start at ${start}`;
  if (end > length) return `ends at ${end}, but the text's length is ${length}. Count UTF-16 units, as slice does`;
  return typeof label === 'string' && label !== '' ? undefined : 'needs a label, such as "name"';
}

function typeOf(value: unknown): string {
  if (value === undefined || value === null) return String(value);
  if (Array.isArray(value)) return 'a list';
  if (value instanceof Promise) return 'a promise';
  return typeof value === 'object' ? 'an object' : `a ${typeof value}`;
}
