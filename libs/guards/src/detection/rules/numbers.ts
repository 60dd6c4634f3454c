import validator from 'validator';
import type { Span } from '../finding.js';
import { type Match, type Rule, regex, valueSpanOf } from '../rule.js';

/** The lengths that each network issues: Visa, Mastercard and Mir, Amex, Diners, JCB, the 6 and 8 ranges, and Maestro. */
const ISSUED = regex('')`^(?:
  4\d{12}(?:\d{3}){0,2}
  |(?:5[0-8]|2[2-7])\d{14}
  |3[47]\d{13}
  |3[0689]\d{12}(?:\d\d)?
  |35\d{14,17}|(?:2131|1800)\d{11}
  |6\d{15,18}|8[12]\d{14}
  |(?:5018|5020|5038|5[6-8]\d\d|6304|6759|676\d|0604)\d{8,15}
)$`;
const REST_OF_CARD = /(?:\d{8,15}|(?:(?: {1,2}|[.-]| - )\d{1,6}){2,4})(?!\d|[a-fA-F]{1,2}\d)/y;
const REST_OF_IBAN = /(?:[ -]?[A-Za-z\d]){11,30}(?![A-Za-z\d])/y;

export const CARD: Rule = {
  label: 'CARD',
  hint: /\d{4}[ .-]{0,3}\d{4}/,
  // Not the digits of a fraction or of a hash.
  pattern: /(?<!\d[.a-fA-F]?|\d[a-fA-F]{2}|0x)\d{4}/g,
  read: (match, cursor) => longestValid(match, cursor.peek(REST_OF_CARD), isCard),
};

export const IBAN: Rule = {
  label: 'IBAN',
  hint: /[A-Za-z]{2}\d\d[ -]?[A-Za-z\d]{3}/,
  pattern: /(?:(?<![A-Za-z\d])|(?<=IBAN))[A-Za-z]{2}\d\d/g,
  read: (match, cursor) => longestValid(match, cursor.peek(REST_OF_IBAN), (found) => validator.isIBAN(found)),
};

/** What may stand between a label and its number, as in `ssn": "`, `SSN is` and `<ssn>`. */
export const AFTER_LABEL = /(?:[ _-]?(?:number|num|no|nr)s?\b)?(?: is| was)?[\s"'`*\\.:=#>|()-]{0,12}/;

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

function isCard(found: string): boolean {
  const digits = found.replace(/\D/g, '');
  return ISSUED.test(digits) && /^\d{4}\D*\d{4}/.test(found) && validator.isLuhnNumber(digits);
}

/** For a number that is written in groups. The last groups may belong to what follows, such as a card's expiry. */
export function longestValid(start: Match, rest: Match | undefined, isValid: (found: string) => boolean): Span[] {
  if (!rest) return [];
  for (let found = start[0] + rest[0]; found; found = found.replace(/[^A-Za-z\d]*[A-Za-z\d]*$/, '')) {
    if (isValid(found)) return [[start.index, start.index + found.length]];
  }
  return [];
}
