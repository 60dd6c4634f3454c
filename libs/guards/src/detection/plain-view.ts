import type { Span } from './finding.js';
import { regex } from './rule.js';

/** Stands for an escaped line break. To a pattern it is white space and ends a line, but not a quoted value. */
const ESCAPED_BREAK = '\u2028';

/** A terminal's colour and cursor codes, raw or escaped, then escaped characters, odd spaces and invisible characters. */
export const DISGUISES = regex('g')`
  (?:\x1b|\\(?:u001[bB]|x1[bB]|033|e))(?:\[[\d;:?]{0,48}[A-Za-z]|\(B)
  |\\[nrt]|\\\\?u(?:00[2-9a-fA-F][\da-fA-F]|0[1-4][\da-fA-F]{2})|&#(?:0?64|x40);|%2[0Bb]
  |[\u00a0\u2009\u202f\u2010\u2011\u00ad\u200b\u2060\ufeff\uff0b\uff0d\uff10-\uff19\uff20]`;

const PLAIN: Readonly<Record<string, string>> = {
  '\\n': ESCAPED_BREAK,
  '\\r': ESCAPED_BREAK,
  '\\t': '\v',
  '\u00a0': ' ',
  '\u2009': ' ',
  '\u202f': ' ',
  '\u2010': '-',
  '\u2011': '-',
  // A space in a URL parts the groups of a number, but must not end a parameter's value.
  '%20': '-',
  '%2B': '+',
  '%2b': '+',
};

function plainOf(disguise: string): string {
  if (disguise > '\uff00') return disguise.normalize('NFKC');
  if (disguise.startsWith('&')) return '@';
  if (!/^\\+u.{4}$/.test(disguise)) return PLAIN[disguise] ?? '';
  // Some writers of JSON escape "&", "+", quotes, and every letter with an accent.
  const character = String.fromCharCode(Number.parseInt(disguise.slice(-4), 16));
  return /["\\]/.test(character) ? `\\${character}` : (PLAIN[character] ?? character);
}

/** A text as a person would read it, so that a colour code, or the "n" of a "\n", is not taken for part of a word. */
export class PlainView {
  readonly text: string;
  /** The parts of the original that read differently. */
  readonly altered: Span[] = [];
  /** For each of those, where its replacement is in `text`. */
  readonly #replacements: Span[] = [];

  constructor(original: string) {
    let shrunk = 0;
    this.text = original.replace(DISGUISES, (found, index: number) => {
      const plain = plainOf(found);
      this.altered.push([index, index + found.length]);
      this.#replacements.push([index - shrunk, index - shrunk + plain.length]);
      shrunk += found.length - plain.length;
      return plain;
    });
  }

  /** The span in the original, without the codes just before and after it. */
  original([start, end]: Span): Span {
    return [this.#shifted(start, (_from, to) => to <= start), this.#shifted(end, (from) => from < end)];
  }

  /** Moves a position past the replacements that come before it. */
  #shifted(position: number, isBefore: (from: number, to: number) => boolean): number {
    let low = 0;
    for (let high = this.#replacements.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (isBefore(...(this.#replacements[middle] as Span))) low = middle + 1;
      else high = middle;
    }
    return low === 0
      ? position
      : position + (this.altered[low - 1] as Span)[1] - (this.#replacements[low - 1] as Span)[1];
  }
}
