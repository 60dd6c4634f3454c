import { isShort } from './spellings.js';
import { TOKEN } from './tokens.js';
import type { Vault } from './vault.js';

/**
 * Replaces the conversation's own tokens with their values. Only an exact token counts, as a guess at a damaged one could
 * give another person's value. `preceding` is the text before this one.
 */
export function restore(vault: Vault, text: string, preceding = ''): string {
  const places: [start: number, end: number][] = [];
  let restored = preceding;
  for (const [index, part] of text.split(TOKEN).entries()) {
    const value = index % 2 === 1 ? vault.valueFor(part) : undefined;
    if (value !== undefined) places.push([restored.length, restored.length + value.length]);
    restored += value ?? part;
  }
  // Or a model could write a letter after a token, and read the value in its own reply on the next call.
  for (const [start, end] of places) vault.keepJoined(restored, start, end);
  return restored.slice(preceding.length);
}

/** How much of a stream's piece can be restored now. The rest may be the start of a token. */
export function readyLength(vault: Vault, text: string): number {
  let ready = text.length;
  while (ready > 0) {
    const start = text.lastIndexOf('[', ready - 1);
    if (start < 0) break;
    const tail = text.slice(start, ready);
    const value = vault.valueFor(tail);
    // A short value waits for the next character, which tells whether it is part of a longer word.
    const waits = value === undefined ? ready === text.length && vault.hasTokenStartingWith(tail) : isShort(value);
    if (!waits) break;
    ready = start;
  }
  return ready;
}
