import { isIPv4, isIPv6 } from 'node:net';
import { type Rule, regex, spanOf, valueSpanOf } from '../rule.js';

/** Loopback, unspecified and multicast addresses, netmasks and networks. They point to nobody, and code needs them. */
const IMPERSONAL = /^(?:0|127|22[4-9]|2[3-5]\d)\.|^169\.254\.|\.0\.0$|\.255\.255$/;
/** Numbers this small, and the object identifiers of X.509, are an address only if the text says so. */
const LIKE_A_VERSION =
  /^\d(?:\.[12]?\d){2}\.\d\d?$|^(?!10)[1-4]\d(?:\.1?\d){2}\.[1-3]?\d$|^2\.5\.(?:4|29)\.|^1\.3\.(?:101|132)\./;
const VERSION_LABEL = /(?:version|\bver|\bv|release|section|§)s?[\s"'.,:=(_>-]{0,7}|[=~<>]=/;
const ADDRESS_LABEL = /(?:ip(?:v4)?|addr(?:ess)?|host|client|server|dns|ping|\bfrom|\bat)(?: is)?[\s"':=>]{1,5}|\/\/|@/;
const PORT = /:\d\d| - /y;
const PREFIX_LENGTH = /\/\d/y;

export const IP: Rule[] = [
  {
    label: 'IP',
    hint: /\d\.\d{1,3}\.\d{1,3}\.\d/,
    pattern: regex('gi')`
      (?:(?<version>${VERSION_LABEL})|(?<address>${ADDRESS_LABEL}))?
      (?<![\da-z]|\d\.)(?<value>(?:\d{1,3}\.){3}\d{1,3})(?!\d|\.\d)`,
    read(match, cursor) {
      const { version, address, value = '' } = match.groups ?? {};
      if (version || !isIPv4(value) || IMPERSONAL.test(value)) return [];
      if (value.endsWith('.0') && cursor.peek(PREFIX_LENGTH)) return [];
      return !LIKE_A_VERSION.test(value) || address || cursor.peek(PORT) ? [valueSpanOf(match)] : [];
    },
  },
  {
    label: 'IP',
    hint: /[\da-f]{3}::?[\da-f]{1,4}:/i,
    // A first group of two digits is that of a fingerprint or a time.
    pattern: /(?<!\w)(?!ff0)(?:64:ff9b|[\da-f]{3,4})(?:::?[\da-f]{1,4}){2,7}(?!\w)/gi,
    read: (match) => (isIPv6(match[0]) && /\d/.test(match[0]) ? [spanOf(match)] : []),
  },
];
