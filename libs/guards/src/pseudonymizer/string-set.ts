import { forEachHash } from './rolling-hash.js';

const ANCHOR_LENGTH = 8;

interface Anchored<T> {
  readonly text: string;
  /** Where in `text` its anchor starts. */
  readonly offset: number;
  readonly item: T;
}

/**
 * Finds any of many strings in one pass over a text. Each is filed under the hash of a few of its characters, its anchor.
 * Unlike a regular expression or an automaton, it takes one more string without being built again.
 */
export class StringSet<T> {
  readonly #byAnchorLength = new Map<number, Map<number, Anchored<T>[]>>();

  add(text: string, item: T): void {
    const length = Math.min(text.length, ANCHOR_LENGTH);
    const anchors = this.#byAnchorLength.get(length) ?? new Map<number, Anchored<T>[]>();
    this.#byAnchorLength.set(length, anchors);
    // Addresses of one domain have much in common, so take the part that the fewest others are filed under.
    let best = { hash: 0, offset: 0, sharers: Infinity };
    forEachHash(text, length, (hash, offset) => {
      const sharers = anchors.get(hash)?.length ?? 0;
      if (sharers < best.sharers) best = { hash, offset, sharers };
    });
    anchors.set(best.hash, [...(anchors.get(best.hash) ?? []), { text, offset: best.offset, item }]);
  }

  /** Every occurrence, in no particular order. They may overlap. */
  findIn(text: string): { start: number; item: T }[] {
    const found: { start: number; item: T }[] = [];
    for (const [length, anchors] of this.#byAnchorLength) {
      forEachHash(text, length, (hash, position) => {
        const candidates = anchors.get(hash);
        if (!candidates) return;
        for (const { text: sought, offset, item } of candidates) {
          const start = position - offset;
          if (start >= 0 && text.startsWith(sought, start)) found.push({ start, item });
        }
      });
    }
    return found;
  }
}
