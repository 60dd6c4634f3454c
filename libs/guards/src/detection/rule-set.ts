import type { Finding, Span } from './finding.js';
import { partialSearchOf, reachBehind, unsettledLength } from './partial-match.js';
import { DISGUISES, PlainView } from './plain-view.js';
import { Cursor, type Rule, spanOf } from './rule.js';

/** As much as a ModelText event's `preceding` holds. */
const MAX_CONTEXT = 1000;
const SHORT_TEXT = 20;

/** What the rules make of a text that may go on. */
export interface Reading {
  findings: Finding[];
  /** The text must not be cut inside these. */
  uncuttable: Span[];
  /** From here on, more text could change the findings. */
  settled: number;
}

/** Runs rules over a whole text, or over as much of a stream as has come. */
export class RuleSet {
  readonly #rules: readonly Rule[];
  /** These also run on the text as it is written, since a user's pattern may be about a backslash. */
  readonly #userRules: readonly Rule[];
  /** All the hints in one, unless a rule has none. Most strings of a JSON value are short, and fail it. */
  readonly #anyHint: RegExp | undefined;
  #contextLength: number | undefined;

  constructor(builtIn: readonly Rule[], userRules: readonly Rule[]) {
    this.#rules = [...builtIn, ...userRules];
    this.#userRules = userRules;
    const hints = new Set([DISGUISES.source, ...this.#rules.map(({ hint }) => hint?.source)]);
    this.#anyHint = hints.has(undefined) ? undefined : new RegExp([...hints].join('|'), 'i');
  }

  /** The most characters that a rule reads before its match. */
  get contextLength(): number {
    this.#contextLength ??= Math.min(
      MAX_CONTEXT,
      Math.max(1, ...this.#rules.map(({ pattern }) => reachBehind(pattern))),
    );
    return this.#contextLength;
  }

  /** A quick test of a whole text, which is false only if there is nothing to find. */
  mayMatch(text: string): boolean {
    return text.length > SHORT_TEXT || (this.#anyHint?.test(text) ?? true);
  }

  /** Looks for values from `from` on. What comes before must read as it is written. The findings may overlap. */
  read(text: string, from: number, final: boolean): Reading {
    const complete = final ? text : text.slice(0, text.length - unsettledLength(text, DISGUISES));
    if (complete.search(DISGUISES) < 0) return readAll(this.#rules, complete, from, final);

    const view = new PlainView(complete);
    const plain = readAll(this.#rules, view.text, from, final);
    const { findings: asWritten, uncuttable, settled } = readAll(this.#userRules, complete, from, final);
    // The first finding at a place names it, so the order must be that of a text with no disguise.
    const findings = plain.findings
      .map(({ start, end, label }) => {
        const span = view.original([start, end]);
        return { start: span[0], end: span[1], label };
      })
      .concat(asWritten);
    if (final) return { findings, uncuttable, settled };
    for (const span of plain.uncuttable) uncuttable.push(view.original(span));
    for (const [start, end] of view.altered) uncuttable.push([start, end + this.contextLength]);
    return { findings, uncuttable, settled: Math.min(settled, view.original([plain.settled, plain.settled])[0]) };
  }
}

function readAll(rules: readonly Rule[], text: string, from: number, final: boolean): Reading {
  const reading: Reading = { findings: [], uncuttable: [], settled: text.length };
  let lastHint: RegExp | undefined;
  let hinted = true;
  for (const rule of rules) {
    // What has come of a stream may fail a hint that the whole text passes.
    if (final && rule.hint !== lastHint) {
      lastHint = rule.hint;
      hinted = lastHint?.test(text) ?? true;
    }
    if (hinted) readRule(rule, text, from, final, reading);
  }
  return reading;
}

function readRule({ label, pattern, read }: Rule, text: string, from: number, final: boolean, reading: Reading): void {
  const search = final ? pattern : partialSearchOf(pattern);
  search.lastIndex = from;
  for (let match = search.exec(text); match; match = search.exec(text)) {
    let next = search.lastIndex;
    const cursor = new Cursor(text, final);
    cursor.position = next;
    cursor.ranOut = !final && next === text.length;
    const spans = cursor.ranOut ? [] : (read?.(match, cursor) ?? [spanOf(match)]);
    if (cursor.ranOut) {
      reading.settled = Math.min(reading.settled, match.index);
      return;
    }
    for (const [start, end] of spans) {
      if (end > start) reading.findings.push({ start, end, label });
      next = Math.max(next, end);
    }
    // The search of the next piece starts at the cut, so the cut must be a place where this search makes an attempt.
    if (!final) reading.uncuttable.push([match.index, next]);
    search.lastIndex = next > match.index ? next : next + ((text.codePointAt(next) ?? 0) > 0xffff ? 2 : 1);
  }
}
