import PQueue from 'p-queue';
import { type Finding, mergeFindings, type Span } from './finding.js';
import { JsonRewriter, type KeyMeaning, type ReadKey } from './json.js';
import type { DetectionOptions } from './options.js';
import { PluggedDetector } from './plugged-detector.js';
import { RuleSet } from './rule-set.js';
import { builtInRules, keyReader, userRules } from './rules/index.js';

/** How many strings of one JSON value are with the plugged-in detectors at once. */
const CONCURRENT_DETECTIONS = 16;
/** A plugged-in detector may be slow or billed, so it is asked only once this much more text could be let go. */
const SMALLEST_DETECTED_PIECE = 40;

/** The fields of a ModelText event. */
export interface Piece {
  readonly text: string;
  readonly preceding: string;
  readonly final: boolean;
}

export interface PieceFindings {
  /** They all end before the held text. */
  readonly findings: readonly Finding[];
  readonly hold: number;
}

/** Finds secrets and personal data. Its findings are sorted, and don't overlap. */
export class Scanner {
  readonly #rules: RuleSet;
  readonly #readKey: ReadKey;
  readonly #detectors: readonly PluggedDetector[];

  constructor(options: DetectionOptions) {
    this.#rules = new RuleSet(builtInRules(options), userRules(options));
    this.#readKey = keyReader(options);
    const labels = [...options.detect, ...Object.keys(options.patterns)].map((name) => name.toUpperCase());
    this.#detectors = options.detectors.map((detector, index) => new PluggedDetector(detector, index, labels));
  }

  async find(text: string, signal?: AbortSignal): Promise<readonly Finding[]> {
    return this.#findWith(await this.#detect(text, signal), text);
  }

  /** Calls `rewrite` for each string, number and key, even one without findings. */
  async rewriteJson(
    value: unknown,
    rewrite: (text: string, findings: readonly Finding[]) => string,
    signal?: AbortSignal,
  ): Promise<unknown> {
    const detected = await this.#detectInJson(value, signal);
    const find = (text: string, meaning: KeyMeaning | undefined) =>
      meaning?.covers(text)
        ? [{ start: 0, end: text.length, label: meaning.label }]
        : this.#findWith(detected?.get(text), text);
    return new JsonRewriter((text, meaning) => rewrite(text, find(text, meaning)), this.#readKey).value(value);
  }

  /**
   * The findings in as much of a stream's next piece as is safe to let go. Nothing but the findings may be replaced.
   * The rules then find the same values, however the text was split, as they do in the whole text.
   */
  async findInPiece(piece: Piece, signal?: AbortSignal): Promise<PieceFindings> {
    if (this.#detectors.length === 0) return this.matchInPiece(piece);
    const { text, preceding, final } = piece;
    const longestValue = Math.max(...this.#detectors.map(({ maxLength }) => maxLength));
    const limit = final ? text.length : wordStart(text, text.length - longestValue);
    if (!final && limit < SMALLEST_DETECTED_PIECE) return { findings: [], hold: text.length };
    const detected = shifted(await this.#detect(preceding + text, signal), -preceding.length);
    return this.matchInPiece(piece, detected, limit);
  }

  /** `findInPiece` without asking the plugged-in detectors. It lets go of at most `limit` characters. */
  matchInPiece(
    { text, preceding, final }: Piece,
    detected: readonly Finding[] = [],
    limit = text.length,
  ): PieceFindings {
    const { contextLength } = this.#rules;
    const context = preceding.slice(-contextLength);
    const known = context + (final ? text : text.replace(/[\ud800-\udbff]$/, ''));
    const reading = this.#rules.read(known, context.length, final);
    const findings = reading.findings.concat(shifted(detected, context.length));
    // `preceding` is rewritten text. Cutting well after each value keeps the part of it that rules read as it was.
    const uncuttable = reading.uncuttable.concat(findings.map(({ start, end }) => [start, end + contextLength]));
    const cut = final ? known.length : lastCut(known, Math.min(reading.settled, context.length + limit), uncuttable);
    const released = findings.filter(({ end }) => end <= cut);
    return {
      findings: mergeFindings(shifted(released, -context.length)),
      hold: text.length - Math.max(0, cut - context.length),
    };
  }

  #findWith(detected: readonly Finding[] | undefined, text: string): readonly Finding[] {
    const findings = this.#rules.mayMatch(text) ? this.#rules.read(text, 0, true).findings : [];
    return mergeFindings(detected ? findings.concat(detected) : findings);
  }

  async #detect(text: string, signal: AbortSignal | undefined): Promise<Finding[]> {
    return (await Promise.all(this.#detectors.map((detector) => detector.find(text, signal)))).flat();
  }

  async #detectInJson(value: unknown, signal: AbortSignal | undefined): Promise<Map<string, Finding[]> | undefined> {
    if (this.#detectors.length === 0) return undefined;
    const texts = new Set<string>();
    const collect = (text: string) => {
      texts.add(text);
      return text;
    };
    new JsonRewriter(collect, this.#readKey).value(value);
    const queue = new PQueue({ concurrency: CONCURRENT_DETECTIONS });
    try {
      return new Map(
        await queue.addAll([...texts].map((text) => async () => [text, await this.#detect(text, signal)] as const)),
      );
    } finally {
      queue.clear();
    }
  }
}

/** The start of the word at `position`, or `position` itself in a text that has no spaces there. */
function wordStart(text: string, position: number): number {
  const word = /\s(\S*)$/.exec(text.slice(Math.max(0, position - SMALLEST_DETECTED_PIECE), Math.max(0, position)));
  return position - (word?.[1]?.length ?? 0);
}

/** Leaves out what would fall before the start of the text. */
function shifted(findings: readonly Finding[], by: number): Finding[] {
  return findings
    .filter(({ end }) => end + by > 0)
    .map(({ start, end, label }) => ({ start: Math.max(0, start + by), end: end + by, label }));
}

/** The last position up to `limit` that is inside neither a span nor a surrogate pair. */
function lastCut(text: string, limit: number, uncuttable: readonly Span[]): number {
  const beforePair = (position: number) => ((text.codePointAt(position - 1) ?? 0) > 0xffff ? position - 1 : position);
  let cut = beforePair(limit);
  for (const [start, end] of uncuttable.toSorted((a, b) => b[0] - a[0])) {
    if (start < cut && cut < end) cut = beforePair(start);
  }
  return cut;
}
