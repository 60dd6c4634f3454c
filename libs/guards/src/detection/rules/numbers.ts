import validator from 'validator';
import type { Span } from '../finding.js';
import { type Match, type Rule, regex, valueSpanOf } from '../rule.js';

const SHORTEST_NUMBER = 7;
const REST_OF_IBAN = /(?:[ +-]?[A-Za-z\d]){11,30}(?![A-Za-z\d])/y;

export const IBAN: Rule = {
  label: 'IBAN',
  hint: /[A-Za-z]{2}\d\d(?:[ +-]?[A-Za-z\d]){11}/,
  pattern: /(?:(?<![A-Za-z\d])|(?<=IBAN))[A-Za-z]{2}\d\d/g,
  read: (match, cursor) =>
    longestValid(match, cursor.peek(REST_OF_IBAN), (found) => validator.isIBAN(found.replaceAll('+', ''))),
};

/** What may stand between a label and its number, as in `ssn": "`, `SSN is` and `<ssn>`. */
export const AFTER_LABEL = /(?:[ _-]?(?:number|num|no|nr)s?\b)?(?: is| was)?[\s"'`*\\.:：=#>|()-]{0,12}/;

export const SSN: Rule[] = [
  {
    label: 'SSN',
    hint: /\d{3}[ -]\d\d[ -]\d{4}/,
    pattern: /(?<!\d[.-]?)(?!000|666|9)\d{3}([ -])(?!00)\d\d\1(?!0000)\d{4}(?!-?\d)/g,
  },
  {
    label: 'SSN',
    hint: /ssn|social/i,
    pattern: regex('gi')`(?:ssn|social[ _-]?security)${AFTER_LABEL}(?<value>\d{3}[ .-]?\d\d[ .-]?\d{4})(?!\d)`,
    read: (match) => [valueSpanOf(match)],
  },
];

/** For a number that is written in groups. The last groups may belong to what follows, such as a card's expiry. */
export function longestValid(start: Match, rest: Match | undefined, isValid: (found: string) => boolean): Span[] {
  if (!rest) return [];
  const candidate = start[0] + rest[0];
  for (let end = candidate.length; end >= SHORTEST_NUMBER; end--) {
    const endsGroup = isAlphanumeric(candidate[end - 1]) && !isAlphanumeric(candidate[end]);
    if (endsGroup && isValid(candidate.slice(0, end))) return [[start.index, start.index + end]];
  }
  return [];
}

function isAlphanumeric(character = ''): boolean {
  return /[A-Za-z\d]/.test(character);
}
