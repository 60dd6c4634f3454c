import { type Finding, mergeFindings } from '../detection/finding.js';
import { StringSet } from './string-set.js';

/** A shorter value may be part of an ordinary word by chance, as "Ann" is of "Annual". */
const MIN_DISTINCTIVE_LENGTH = 8;

/** Letters of the scripts that put spaces between words. In the others, a word may end anywhere. */
const LETTER = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}]/u;
const DIGIT = /\d/;
/** The "n" of a "\n" in JSON text, and the like, is no part of the word that follows. */
const ENDS_IN_ESCAPE = /(?:\\[nrt]|\\u[\da-f]{4}|%[\da-f]{2}|\[[\d;]{0,12}m)$/i;
const LONGEST_ESCAPE = 14;

/** The characters that join a value to a longer word. Either may be empty. */
export type Neighbours = readonly [before: string, after: string];

interface Spelling {
  readonly label: string;
  readonly text: string;
  readonly neighbours?: Neighbours;
}

/** Finds the values that are known, also where nothing around them says what they are. */
export class Spellings {
  /** All that is sought, in the order in which it was added, and in the case that `foldCase` gives. */
  readonly sought: string[] = [];
  readonly #set = new StringSet<Spelling>();

  add(label: string, value: string): void {
    for (const text of spellingsOf(value)) this.#seek(text, { label, text });
  }

  /** From now on, finds this short value between these characters too. */
  addJoined(label: string, text: string, neighbours: Neighbours): void {
    this.#seek(neighbours[0] + text + neighbours[1], { label, text, neighbours });
  }

  /** In order. Values that overlap make one finding, so that no part of either is left. */
  findIn(text: string): readonly Finding[] {
    const found = this.#set.findIn(foldCase(text)).flatMap(({ start: matchStart, item }) => {
      const start = matchStart + (item.neighbours?.[0].length ?? 0);
      const end = start + item.text.length;
      const counts =
        !isShort(item.text) ||
        (text.startsWith(item.text, start) && (item.neighbours || !neighboursOf(text, start, end)));
      return counts ? [{ label: item.label, start, end }] : [];
    });
    // Of two that start together, the longer gives the label.
    return mergeFindings(found.sort((a, b) => b.end - a.end));
  }

  #seek(text: string, spelling: Spelling): void {
    const folded = foldCase(text);
    this.sought.push(folded);
    this.#set.add(folded, spelling);
  }
}

/** A short value is sought only as a whole word, and in its own letter case. */
export function isShort(value: string): boolean {
  return value.length < MIN_DISTINCTIVE_LENGTH;
}

/** Nothing if this part of the text is a word of its own. */
export function neighboursOf(text: string, start: number, end: number): Neighbours | undefined {
  const joinsBefore =
    areOneWord(text.charAt(start - 1), text.charAt(start)) &&
    !ENDS_IN_ESCAPE.test(text.slice(Math.max(start - LONGEST_ESCAPE, 0), start));
  const joinsAfter = areOneWord(text.charAt(end - 1), text.charAt(end));
  if (!joinsBefore && !joinsAfter) return undefined;
  return [joinsBefore ? text.charAt(start - 1) : '', joinsAfter ? text.charAt(end) : ''];
}

/** Lower case, with every character in its place: "İ" would become two, and a sigma depends on what follows it. */
export function foldCase(text: string): string {
  return text.replaceAll('İ', 'i').toLowerCase().replaceAll('ς', 'σ');
}

function areOneWord(first: string, second: string): boolean {
  return (LETTER.test(first) && LETTER.test(second)) || (DIGIT.test(first) && DIGIT.test(second));
}

/** The value, and what it becomes in JSON text, in a URL, and as a number without its punctuation. */
function spellingsOf(value: string): Set<string> {
  const inUrl = new URLSearchParams({ '': value }).toString().slice(1);
  const spellings = new Set([value, JSON.stringify(value).slice(1, -1), inUrl, inUrl.replaceAll('+', '%20')]);
  const digits = value.replace(/[ ()+-]/g, '');
  if (/^\d+$/.test(digits) && !isShort(digits)) spellings.add(digits);
  return spellings;
}
