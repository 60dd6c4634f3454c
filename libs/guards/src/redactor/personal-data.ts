import { isIPv4, isIPv6 } from 'node:net';
import validator from 'validator';
import { type Detector, type Kind, matchesIn, matching, type Span } from './detector.js';

/** Patterns find candidates, and validators confirm them. Every repeat is bounded, which keeps the time linear. */

/** It looks back from the "@". A Latin name comes first, for text in scripts that put no space before it. */
const EMAIL =
  /@(?<=([\p{sc=Latin}\d_][\p{sc=Latin}\d._%+'-]{0,63}|[\p{L}\p{N}._%+-]{1,64})@)(?:[\p{L}\p{N}-]{1,63}\.){1,8}(?:[a-zA-Z]{2,24}|\p{L}{2,24})/gu;
const INTERNATIONAL_PHONE = /(?<![\d+])\+[1-9](?:[ .()-]{0,2}\d){7,14}(?!\d)/;
const NORTH_AMERICAN_PHONE = /(?<!\d)(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}(?!\d)/;
const SSN = /(?<!\d)(?!000|666|9)\d{3}([ -])(?!00)\d\d\1(?!0000)\d{4}(?!\d)/;
const IPV4 = /(?<!\d|\d\.)(?:\d{1,3}\.){3}\d{1,3}(?!\d|\.\d)/;
const IPV6 = /(?<!\w)[\da-f]{1,4}(?::{1,2}[\da-f]{1,4}){2,7}(?!\w)/i;

// Lookaheads, so that a candidate that fails doesn't use up the start of one that would pass. Not the digits of a fraction.
const CARD = /(?<!\d|\d\.)(?=(\d{13,19}|\d{4}(?:[ -]\d{3,6}){2,4})(?!\d))/g;
const IBAN = /(?<![A-Za-z\d])(?=([A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?: [A-Z\d]{1,4}){3,8}))(?![A-Za-z\d]))/g;

export const PERSONAL_DATA: Record<Exclude<Kind, 'secret'>, Detector[]> = {
  email: [findEmails],
  card: [inGroups(CARD, (found) => validator.isCreditCard(found))],
  iban: [inGroups(IBAN, (found) => validator.isIBAN(found))],
  ssn: [matching(SSN)],
  phone: [matching(INTERNATIONAL_PHONE), matching(NORTH_AMERICAN_PHONE)],
  ip: [matching(IPV4, isIPv4), matching(IPV6, isIPv6)],
};

function* findEmails(text: string): Iterable<Span> {
  for (const { index, 0: domain, 1: name = '' } of matchesIn(text, EMAIL))
    yield [index - name.length, index + domain.length];
}

/** For a number that is written in groups. The last groups may belong to what follows, such as a card's expiry. */
function inGroups(candidates: RegExp, isValid: (found: string) => boolean): Detector {
  return function* (text) {
    for (const { index, 1: candidate = '' } of matchesIn(text, candidates)) {
      const ends = [...candidate.matchAll(/[ -]|$/g)].map((gap) => gap.index);
      const length = ends.findLast((end) => end >= 13 && isValid(candidate.slice(0, end)));
      if (length) yield [index, index + length];
    }
  };
}
