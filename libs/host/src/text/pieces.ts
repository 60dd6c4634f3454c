import { endOfSentences, SENTENCE_CONTEXT } from './sentences.js';

const PRECEDING_LENGTH = 1000;
/**
 * A hook reads held text again with every piece, which would take quadratic time over a long value. So past this length,
 * a hold waits until it has grown by this share.
 */
const LONG_HOLD = { length: 1000, growth: 1 / 16 };

export interface Piece {
  readonly text: string;
  readonly final: boolean;
  readonly preceding: string;
}

/** Cuts the text that waits for one hook into that hook's pieces, and keeps what the hook holds back. */
export class Pieces {
  /** What is left of each block that has ended. */
  readonly #ended: string[] = [];
  /** The text of the open block that can go into the next piece. */
  #ready = '';
  /** The rest of it: half a sentence, or half a character. */
  #unfinished = '';
  /** The last few characters written, kept apart so that a long sentence isn't searched again and again. */
  #recent = '';
  #held = '';
  #preceding = '';

  constructor(private readonly split: 'sentence' | 'any' = 'sentence') {}

  write(text: string): void {
    const cut = this.split === 'any' ? text.length - (isHighSurrogate(text, text.length - 1) ? 1 : 0) : this.#cut(text);
    if (cut > 0) {
      this.#ready += this.#unfinished + text.slice(0, cut);
      this.#unfinished = text.slice(cut);
    } else this.#unfinished += text;
  }

  endBlock(): void {
    this.#ended.push(this.#ready + this.#unfinished);
    this.#ready = this.#unfinished = this.#recent = '';
  }

  /** All that has come since the last piece, behind what was held. Call `letGo` before asking again. */
  next(): Piece | undefined {
    const rest = this.#ended.shift();
    if (rest !== undefined) return { text: this.#held + rest, final: true, preceding: this.#preceding };
    if (this.#ready.length <= Math.max(0, this.#held.length - LONG_HOLD.length) * LONG_HOLD.growth) return undefined;
    const text = this.#held + this.#ready;
    this.#ready = '';
    return { text, final: false, preceding: this.#preceding };
  }

  /** Takes a piece as the hook left it, and returns the part that may go on. */
  letGo({ final }: Piece, text: string, hold: number): string {
    if (final) {
      this.#held = this.#preceding = '';
      return text;
    }
    const passed = text.slice(0, startOfCharacter(text, Math.max(0, text.length - hold)));
    this.#held = text.slice(passed.length);
    const known = this.#preceding + passed;
    this.#preceding = known.slice(startOfCharacter(known, Math.max(0, known.length - PRECEDING_LENGTH)));
    return passed;
  }

  #cut(text: string): number {
    const searched = this.#recent + text;
    this.#recent = searched.slice(-SENTENCE_CONTEXT);
    return endOfSentences(searched) - (searched.length - text.length);
  }
}

/** The index itself, or the one before if it would part the two halves of a surrogate pair. */
function startOfCharacter(text: string, index: number): number {
  return index < text.length && isHighSurrogate(text, index - 1) ? index - 1 : index;
}

function isHighSurrogate(text: string, index: number): boolean {
  return (text.charCodeAt(index) & 0xfc00) === 0xd800;
}
