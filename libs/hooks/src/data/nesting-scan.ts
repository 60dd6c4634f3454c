import { checkDepth } from './value.js';

/** Shorter text can't nest deep enough to matter, and is spared the scan. */
const SCAN_FROM_LENGTH = 256 * 1024;
/** The brackets of a list of definitions, and those of a tag. */
const FRAMING_LEVELS = 4;

/** Throws `InvalidValue` for JSON text that is too deep. The parser would build every level first, and run out of memory. */
export function scanNesting(text: string): void {
  if (text.length < SCAN_FROM_LENGTH) return;
  let depth = 0;
  for (let index = 0; index < text.length; index++) {
    const char = text[index];
    if (char === '"') index = endOfString(text, index);
    else if (char === '[' || char === '{') checkDepth(++depth - FRAMING_LEVELS);
    else if (char === ']' || char === '}') depth--;
  }
}

function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === '\\') backslashes++;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}
