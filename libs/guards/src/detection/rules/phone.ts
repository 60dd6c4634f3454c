import { type CountryCode, getCountryCallingCode, Metadata, parsePhoneNumberFromString } from 'libphonenumber-js/max';
import type { Span } from '../finding.js';
import { type Cursor, type Match, type Rule, regex, valueSpanOf } from '../rule.js';
import { AFTER_LABEL, longestValid } from './numbers.js';

const MORE_DIGITS = /(?:(?:[ ./-]| ?\(|\)[ .-]?| - )?\d){6,16}(?!\d)/y;
/** Such as a browser's, in `Chrome/161.0.8219.4`. */
const BUILD_NUMBER = /^\d+\.0\.\d/;
const EXTENSION = /(?: ?x| ?ext\.? ?)\d{1,6}(?!\w)/y;
const LABEL_BEFORE = regex('')`
  (?:tele|cell|mobile)?phone|tel|tel[eé]fono?|téléphone|mobile?|cell|fax|whatsapp|sms|msisdn
  |(?:call|text|reach|ring|contact|phone) (?:me|us|him|her|them)(?: back)?(?: at| on)?|dial|my number`;
/** As in a signature. */
const LABEL_AFTER = /[ -]\(?(?:office|fax|mobile|cell|phone|tel)\b/iy;
const NORTH_AMERICAN = /^(?:(?:001|1)[ .-])?(?:\([2-9]\d\d\)[ -]?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}$/;
const NORTH_AMERICAN_GROUPS = /^(?:1\D*)?\(?\d{3}\D*\d{3}\D*\d{4}$/;
/** Dates, fractions, IP addresses, Social Security numbers and round amounts. */
const OTHER_NUMBER = regex('')`
  ^(?:19|20)\d\d[./-][01]?\d[./-][0-3]?\d(?!\d)|^[0-3]?\d[./-][0-3]?\d[./-](?:19|20)\d\d(?!\d)
  |^\d+\.\d+$|^(?:\d{1,3}\.){3}\d{1,3}$|^\d{3}-\d\d-\d{4}$|^[1-9]\d{0,2}(?:[ .]\d{3})*[ .]000$`;
const HINT = /\d(?:[ ./()-]{0,3}\d){6}/;

export function looksLikePhoneNumber(text: string): boolean {
  return (
    /^[\s+(]{0,3}\d(?:[ ./()-]{0,3}\d){6,16}(?: ?(?:x|ext\.?) ?\d{1,6})?\s?$/.test(text) &&
    !/^\d{4}-\d\d-\d\d$/.test(text)
  );
}

/** libphonenumber decides, unless a label says that the digits are a phone number. */
export function phoneRules(regions: readonly string[]): Rule[] {
  const plans = regions.map((region) => nationalNumbersOf(region as CountryCode));
  const isNational = (found: string) =>
    NORTH_AMERICAN.test(found) ||
    (/^0|\D/.test(found) && plans.some((isInPlan) => isInPlan(found)) && hasPhoneShape(found));
  return [
    {
      label: 'PHONE',
      hint: HINT,
      pattern: /(?<![\d+])\(?\+ ?[1-9]/g,
      read: (match, cursor) => withExtension(longestValid(match, cursor.peek(MORE_DIGITS), isInternational), cursor),
    },
    {
      label: 'PHONE',
      hint: HINT,
      pattern: /(?<![\w+#$€£]|\d[.-])\(?\d/g,
      read(match, cursor) {
        const rest = cursor.take(MORE_DIGITS);
        if (!rest) return [];
        const isLabelled = cursor.peek(LABEL_AFTER) !== undefined;
        const isValid = (found: string) =>
          (isLabelled && hasPhoneShape(found)) || (!BUILD_NUMBER.test(found) && isNational(found));
        // Only a space can end a number early. Otherwise it is the start of a longer code.
        const endsAtSpace = (found: string) => !/^[^ ]/.test((match[0] + rest[0]).slice(found.length));
        return withExtension(
          longestValid(match, rest, (found) => endsAtSpace(found) && isValid(found)),
          cursor,
        );
      },
    },
    {
      label: 'PHONE',
      hint: HINT,
      pattern: regex('gi')`(?<![a-z])${LABEL_BEFORE}${AFTER_LABEL}(?<value>(?:\(|(?<!\())\+?\(?\d|\d)`,
      read(match, cursor) {
        return withExtension(longestValid(firstDigit(match), cursor.peek(MORE_DIGITS), hasPhoneShape), cursor);
      },
    },
  ];
}

/** With its bracket, which the label's punctuation may have taken. */
function firstDigit(match: Match): Match {
  const [start, end] = valueSpanOf(match);
  const index = match[0][start - match.index - 1] === '(' ? start - 1 : start;
  return { index, 0: match[0].slice(index - end) };
}

function hasPhoneShape(found: string): boolean {
  const { length } = found.replace(/\D/g, '');
  return length >= 7 && length <= 15 && !OTHER_NUMBER.test(found) && found.includes('(') === found.includes(')');
}

function isInternational(found: string): boolean {
  if (found.includes('(') !== found.includes(')') || OTHER_NUMBER.test(found.replace(/^\+ ?(?=\d{4}-)/, '')))
    return false;
  if (/^\+\d{4,}\.\d+$|^\+\d+\.\d{11,}$/.test(found)) return false;
  const number = parsePhoneNumberFromString(found.replace(/^\(/, ''), { extract: false });
  // A signed constant, or a line of a diff, is often as long as a phone number. So it must also be an assigned one.
  const mayBeArithmetic = /^\+ |^\+\d{1,10}$|^\+\d+\.\d+$/.test(found);
  return (mayBeArithmetic ? number?.isValid() && !/^\+ \d+$/.test(found) : number?.isPossible()) ?? false;
}

/** Also asks for the prefix that people of the region dial, as without it too many other numbers are valid. */
function nationalNumbersOf(region: CountryCode): (found: string) => boolean {
  const metadata = new Metadata();
  metadata.selectNumberingPlan(region);
  const lengths = metadata.numberingPlan?.possibleLengths() ?? [];
  const isNorthAmerican = getCountryCallingCode(region) === '1';
  return (found) => {
    // Parsing is slow, and most numbers in a log or a table can be told apart without it.
    if (isNorthAmerican ? !NORTH_AMERICAN_GROUPS.test(found) : /\b\d\b.*\b\d\b/.test(found)) return false;
    const { length } = found.replace(/\D/g, '');
    if (!lengths.some((possible) => length >= possible && length <= possible + 2)) return false;
    const number = parsePhoneNumberFromString(found, { defaultCountry: region, extract: false });
    return number?.isValid() === true && length >= number.formatNational().replace(/\D/g, '').length;
  };
}

function withExtension(spans: Span[], cursor: Cursor): Span[] {
  return spans.map(([start, end]) => {
    cursor.position = end;
    cursor.take(EXTENSION);
    return [start, cursor.position];
  });
}
