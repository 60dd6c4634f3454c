import { isIPv4, isIPv6 } from 'node:net';
import { type Rule, regex, spanOf, valueSpanOf } from '../rule.js';

/** Loopback, unspecified and multicast addresses, netmasks and networks. They point to nobody, and code needs them. */
const IMPERSONAL = /^(?:0|127|22[4-9]|2[3-5]\d)\.|^169\.254\.|\.0\.0$/;
const VERSION =
  /(?:version|\bver|\bv|release|section|\bsec|chapter|clause|§|rfc ?\d{3,4})s?[\s"'.,:=(_>-]{0,5}|[=~<>]=/;

export const IP: Rule[] = [
  {
    label: 'IP',
    hint: /\d\.\d{1,3}\.\d{1,3}\.\d/,
    pattern: regex('gi')`(?<version>${VERSION})?(?<![\da-z]|\d\.)(?<value>(?:\d{1,3}\.){3}\d{1,3})(?!\d|\.\d)`,
    read(match) {
      const { version, value = '' } = match.groups ?? {};
      return !version && isIPv4(value) && !IMPERSONAL.test(value) ? [valueSpanOf(match)] : [];
    },
  },
  {
    label: 'IP',
    hint: /[\da-f]{4}:{1,2}[\da-f]{1,4}:/i,
    // Global, link-local and private addresses.
    pattern: /(?<!\w)(?:[23][\da-f]|f[cde])[\da-f]{2}(?::{1,2}[\da-f]{1,4}){2,7}(?!\w)/gi,
    read: (match) => (isIPv6(match[0]) ? [spanOf(match)] : []),
  },
];
