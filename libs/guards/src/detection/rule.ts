import type { Span } from './finding.js';
import { partialOf } from './partial-match.js';

/**
 * Finds one form of value. A rule never sees the text itself, only the match of its `pattern` and what it reads through
 * the cursor. Both notice when they run into the end of a text that may go on. That is why no rule needs to know about
 * streams, and why none can judge a stream differently from the whole text.
 */
export interface Rule {
  readonly label: string;
  /** Where a value or its label starts. It must have the flag `g`. */
  readonly pattern: RegExp;
  /** A quick test that every text with such a value passes. Rules that share one have it run once. */
  readonly hint?: RegExp;
  /** The values at this match, of which none starts before it. The cursor is at its end. The default is the match. */
  readonly read?: (match: Match, cursor: Cursor) => readonly Span[];
}

export type Match = Readonly<Pick<RegExpExecArray, 0 | 'index' | 'groups' | 'indices'>>;

export function spanOf({ index, 0: matched }: Match): Span {
  return [index, index + matched.length];
}

/** The span of the group `value`, with which the match must end. */
export function valueSpanOf(match: Match): Span {
  const [, end] = spanOf(match);
  return [end - (match.groups?.value?.length ?? 0), end];
}

/** Gives rules that are quick and rarely apply one hint between them, since most texts are too short to repay several. */
export function withSharedHint(rules: readonly (Rule & { readonly hint: RegExp })[]): Rule[] {
  const hint = new RegExp([...new Set(rules.map((rule) => rule.hint.source))].join('|'), 'i');
  return rules.map((rule) => ({ ...rule, hint }));
}

/** Reads on from a match. Its patterns must have the flag `y`, and must not look behind the match. */
export class Cursor {
  position = 0;
  /** Whether something was read that more text could change. */
  ranOut = false;
  readonly #text: string;
  readonly #final: boolean;

  constructor(text: string, final: boolean) {
    this.#text = text;
    this.#final = final;
  }

  peek(pattern: RegExp): Match | undefined {
    const search = this.#final ? pattern : partialOf(pattern);
    search.lastIndex = this.position;
    const match = search.exec(this.#text);
    if (!match) return undefined;
    if (this.#final || search.lastIndex < this.#text.length) return match;
    this.ranOut = true;
    return undefined;
  }

  take(pattern: RegExp): Match | undefined {
    const match = this.peek(pattern);
    if (match) this.position += match[0].length;
    return match;
  }
}

/** Puts a pattern together from parts. A line break and the indent after it are left out. */
export function regex(flags: string) {
  return ({ raw }: TemplateStringsArray, ...parts: (RegExp | string)[]): RegExp => {
    const sources = parts.map((part) => (typeof part === 'string' ? part : `(?:${part.source})`));
    return new RegExp(String.raw({ raw: raw.map((text) => text.replace(/\n */g, '')) }, ...sources), flags);
  };
}
