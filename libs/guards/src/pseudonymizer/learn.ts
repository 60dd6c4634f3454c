import { type Finding, replaceFindings, type Span } from '../detection/finding.js';
import { MAX_TOKEN_LENGTH, TOKEN } from './tokens.js';
import type { Vault } from './vault.js';

const TOKENS = new RegExp(TOKEN, 'g');
const LETTER_OR_DIGIT = /[\p{L}\p{N}]/u;

/** Adds what the detectors found in a text to the vault. A token is never a value, whatever label stands before it. */
export function learn(vault: Vault, text: string, findings: readonly Finding[], byModel: boolean): void {
  for (const finding of findings) {
    const { label, start, end } = finding;
    const value = text.slice(start, end);
    // The model wrote a token and then a full stop, say. It has to read that token again, not a new one for both.
    if (byModel && isKnownButForPunctuation(vault, value)) continue;
    const tokens = tokensAround(text, finding);
    if (tokens.length === 0) {
      if (value.trim() !== '') vault.keep(text, finding);
      continue;
    }
    let from = start;
    for (const [tokenStart, tokenEnd] of [...tokens, [end, end] as const]) {
      if (hasWords(text.slice(from, tokenStart))) vault.keep(text, { label, start: from, end: tokenStart });
      from = tokenEnd;
    }
  }
}

/** The tokens that a finding overlaps. */
function tokensAround(text: string, { start, end }: Finding): Span[] {
  const from = Math.max(start - MAX_TOKEN_LENGTH, 0);
  return Array.from(
    text.slice(from, end + MAX_TOKEN_LENGTH).matchAll(TOKENS),
    ({ index, 0: token }): Span => [from + index, from + index + token.length],
  ).filter(([tokenStart, tokenEnd]) => tokenStart < end && tokenEnd > start);
}

function isKnownButForPunctuation(vault: Vault, value: string): boolean {
  const rest = replaceFindings(value, vault.spellings.findIn(value), () => '');
  return rest !== '' && rest !== value && !hasWords(rest);
}

function hasWords(text: string): boolean {
  return LETTER_OR_DIGIT.test(text);
}
