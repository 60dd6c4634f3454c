import validator from 'validator';
import type { Span } from '../finding.js';
import { type Match, type Rule, regex } from '../rule.js';
import { longestValid } from './numbers.js';

/** The lengths that each network issues: Visa, Mastercard and Mir, Amex, Diners, JCB, the 6 and 8 ranges, and Maestro. */
const ISSUED = regex('')`^(?:
  4\d{12}(?:\d{3}){0,2}
  |(?:5[0-8]|2[2-7])\d{14}
  |3[47]\d{13}
  |3[0689]\d{12}(?:\d\d|\d{5})?
  |35\d{14,17}|(?:2131|1800)\d{11}
  |6\d{15,18}|8[12]\d{14}
  |(?:5018|5020|5038|5[6-8]\d\d|6304|6759|676\d|0604)\d{8,15}
)$`;
const REST_OF_CARD = /\d{8,15}(?!\d|[a-fA-F]{1,2}\d)|(?:(?: {1,2}|[.+-]| - )\d{1,6}){2,4}(?![\dA-F])/y;
const GROUPING = /^\d+$|^\d{4}\D+(?:\d{4}\D+\d{4}|\d{6})(?:\D|$)/;
const LONG_SUFFIX = /U?LL?\b/y;
const NEXT_LONG_NUMBER = /, +(?<value>-?\d{17,20})/y;

export const CARD: Rule = {
  label: 'CARD',
  hint: /\d{4}[ .+-]{0,3}\d{4}/,
  // Not the digits of a fraction or of a hash.
  pattern:
    /(?<!\d[.a-fA-F]?|[ ,=([-]\.|\d[a-fA-F]{2}|0x[a-fA-F]{0,2})(?:(?<table>[\dA-F]{4,5}(?: [\dA-F]{4,5}){9,100}(?!\w))|\d{4})/g,
  read(match, cursor) {
    if (match.groups?.table) return cardsInTable(match);
    const spans = longestValid(match, cursor.take(REST_OF_CARD), isCard);
    // Of 64-bit constants, such as a table of seeds or Java's `serialVersionUID`, some always pass the check.
    if (!spans.some(([start, end]) => end - start > 16)) return spans;
    const next = cursor.peek(NEXT_LONG_NUMBER)?.groups?.value;
    return (next && !isCard(next)) || cursor.peek(LONG_SUFFIX) ? [] : spans;
  },
};

/** In a long row of codes, some always pass the check. They are cards only if they make up most of the row. */
function cardsInTable({ index, 0: row }: Match): Span[] {
  const spans: Span[] = [];
  for (const { index: offset, 1: found = '' } of row.matchAll(/\b(?=(\d{4}(?: \d{4}){3})\b)/g)) {
    const start = index + offset;
    if (start >= (spans.at(-1)?.[1] ?? 0) && isCard(found)) spans.push([start, start + found.length]);
  }
  return spans.length > 1 && spans.length * 30 > row.length ? spans : [];
}

function isCard(found: string): boolean {
  const digits = found.replace(/\D/g, '');
  return ISSUED.test(digits) && GROUPING.test(found) && validator.isLuhnNumber(digits) && !countsUp(found);
}

/** Groups such as "5421 5457 5459 5463" are a row of years, ports or codes. Under one card in a million is like that. */
function countsUp(found: string): boolean {
  const [first = 0, ...others] = found.split(/\D+/).map(Number);
  return (
    others.length > 1 && others.every((group, index) => group > (others[index - 1] ?? first) && group < first + 100)
  );
}
