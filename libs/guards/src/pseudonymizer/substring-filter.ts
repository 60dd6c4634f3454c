import { forEachHash } from './rolling-hash.js';

const RUN_LENGTH = 8;
const MIN_BYTES = 4096;

/** A Bloom filter of the runs of characters in many texts. It tells at once that a string is in none of them. */
export class SubstringFilter {
  readonly #bits: Uint8Array;
  /** How many more characters it takes before it says "perhaps" too often. */
  #room: number;

  /** It has room for as much again as these texts. */
  constructor(texts: readonly string[] = []) {
    const length = texts.reduce((total, text) => total + text.length, 0);
    this.#room = Math.max(2 * length, MIN_BYTES);
    this.#bits = new Uint8Array(2 ** Math.ceil(Math.log2(this.#room)));
    for (const text of texts) this.add(text);
  }

  get isFull(): boolean {
    return this.#room < 0;
  }

  add(text: string): void {
    const bits = this.#bits;
    this.#room -= text.length;
    forEachHash(text, RUN_LENGTH, (hash) => {
      const index = (hash >> 3) & (bits.length - 1);
      bits[index] = (bits[index] as number) | (1 << (hash & 7));
    });
  }

  mayHave(text: string): boolean {
    const bits = this.#bits;
    let hasEveryRun = true;
    forEachHash(text, RUN_LENGTH, (hash) => {
      hasEveryRun &&= ((bits[(hash >> 3) & (bits.length - 1)] as number) & (1 << (hash & 7))) !== 0;
    });
    return hasEveryRun;
  }
}
