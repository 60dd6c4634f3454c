import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { type Finding, replaceFindings } from '../detection/finding.js';
import type { Piece, Scanner } from '../detection/scanner.js';
import type { JsonPassage, TextPassage } from '../passages.js';

type Passage = TextPassage | JsonPassage;

/** Each pass after the first is for values that were glued to another. More than this are a text made to be slow. */
const MAX_PASSES = 8;
const MAX_LOOKAHEAD = 4;
const MAX_REMEMBERED = 100_000;

/** Replaces what a scanner finds with a label, such as `[EMAIL]`. */
export class Redaction {
  readonly #scanner: Scanner;
  /** Digests, so that no text outlives its conversation here. With `max`, room for all would be taken at once. */
  readonly #clean = new LRUCache<string, true>({ maxSize: MAX_REMEMBERED, sizeCalculation: () => 1 });

  constructor(scanner: Scanner) {
    this.#scanner = scanner;
  }

  /** Redacts them in place. */
  async passages(passages: readonly Passage[], signal?: AbortSignal): Promise<void> {
    for (const passage of passages) {
      const { text } = passage;
      if (text === undefined) passage.json = await this.#scanner.rewriteJson(passage.json, withLabels, signal);
      else {
        const redacted = withLabels(text, await this.#scanner.find(text, signal));
        // A document that is left alone keeps its exact bytes.
        if (redacted !== text) passage.text = redacted;
        else this.#clean.set(digestOf(passage), true);
      }
    }
  }

  /** `passages` for a conversation's history, which comes again with every turn. What was found clean is not scanned again. */
  async earlierPassages(passages: readonly Passage[], signal?: AbortSignal): Promise<void> {
    for (const passage of passages) {
      if (this.#clean.get(digestOf(passage))) continue;
      await this.passages([passage], signal);
      this.#clean.set(digestOf(passage), true);
    }
  }

  /**
   * The next piece of a reply, and how much of its end to hold. A label can uncover a value that was glued to the one
   * it replaces. So the result is scanned until nothing is left, or the stored reply, which is scanned once more, would
   * differ from what the caller has read.
   */
  async piece(piece: Piece, signal?: AbortSignal): Promise<{ text: string; hold: number }> {
    const { text, preceding, final } = piece;
    const { findings, hold } = await this.#scanner.findInPiece(piece, signal);
    if (hold === text.length || (final && findings.length === 0)) return { text, hold };
    const cut = text.length - hold;
    const held = text.slice(cut);
    let released = withLabels(text.slice(0, cut), findings);
    for (let pass = 1; pass < MAX_PASSES; pass++) {
      const again = this.#scanner.matchInPiece({ text: released, preceding, final });
      if (again.hold > 0 && !this.#staysClean(released, held, preceding)) return { text, hold: text.length };
      if (again.findings.length === 0) break;
      released = withLabels(released, again.findings);
    }
    return { text: released + held, hold };
  }

  /** Whether the first few held characters settle that `released` has no value, even if a label takes their place. */
  #staysClean(released: string, held: string, preceding: string): boolean {
    const isCleanBefore = (next: string) => {
      const piece = { text: released + next, preceding, final: false };
      const { findings, hold } = this.#scanner.matchInPiece(piece, [], released.length);
      return findings.length === 0 && hold === next.length;
    };
    for (let length = 0; length < Math.min(held.length, MAX_LOOKAHEAD); length++) {
      if (!isCleanBefore(`${held.slice(0, length)}[`)) return false;
      if (isCleanBefore(held.slice(0, length + 1))) return true;
    }
    return false;
  }
}

function withLabels(text: string, findings: readonly Finding[]): string {
  return findings.length === 0 ? text : replaceFindings(text, findings, (_value, label) => `[${label}]`);
}

function digestOf(passage: Passage): string {
  const { text } = passage;
  return text === undefined
    ? `json ${hash('sha256', JSON.stringify(passage.json) ?? '', 'base64')}`
    : hash('sha256', text, 'base64');
}
