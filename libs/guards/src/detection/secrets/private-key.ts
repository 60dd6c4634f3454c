import { type Rule, regex, valueSpanOf, withSharedHint } from '../rule.js';

/** Whatever is in between, such as line numbers, the marks of a diff, or the quotes of a string in code. */
const THROUGH_END = /(?:[^-]|-(?!----)){0,16384}-----END [A-Z\d ]{0,40}-----/y;
const HEADERS = /(?:\s{1,80}[A-Za-z-]{1,16}: [^\r\n\u2028]{0,128}){0,8}/y;
/** A line of the key, with what a listing or a string in code puts before it. */
const FULL_LINE = /[\s"'+,\\#>*-]{0,80}(?:\d{1,6}[\s:|→-]{1,40})?[A-Za-z\d+/=]{40,16384}/y;
const LAST_LINE = /\s{0,80}[A-Za-z\d+/=]{1,39}(?=[\r\n\u2028"'…]|\.\.\.|$)/y;

const HINT = /PRIVATE KEY|Private-Lines/;

/** How RSA, PKCS #8, elliptic-curve and OpenSSH keys start in base64. Certificates and public keys start otherwise. */
const KEY_WITHOUT_MARKER =
  /MII[A-Za-z\d+/]{2}[AQgw]IBA(?:AJ[A-Z]|AK[BC]|DAN)|M(?:[Hc][A-Za-z]|IG[A-Za-z])(?:CAQEE|AgEAMB|AgEBBD)|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE/;

export const PRIVATE_KEYS: Rule[] = withSharedHint([
  {
    label: 'SECRET',
    hint: HINT,
    pattern: /-{4,5} ?BEGIN [A-Z\d ]{0,24}PRIVATE KEY(?: BLOCK)? ?-{4,5}/g,
    read({ index, 0: begin }, cursor) {
      const body = cursor.peek(THROUGH_END)?.[0];
      // Code that reads keys has both markers too, and no key between them.
      if (body && /[A-Za-z\d+/]{40}|^[\sA-Za-z\d+/=.]*[A-Za-z\d][\s=.]*-----END/.test(body)) {
        return [[index, cursor.position + body.length]];
      }
      // A tool's output is often cut short.
      cursor.take(HEADERS);
      while (cursor.take(FULL_LINE));
      cursor.take(LAST_LINE);
      return cursor.position > index + begin.length ? [[index, cursor.position]] : [];
    },
  },
  {
    label: 'SECRET',
    hint: HINT,
    // PuTTY's format.
    pattern: regex(
      'g',
    )`Private-Lines: \d{1,3}\s{1,2}(?<value>[A-Za-z\d+/=]{1,64}(?:\s{1,2}[A-Za-z\d+/=]{4,64}(?![\w-])){0,200})`,
    read: (match) => [valueSpanOf(match)],
  },
  {
    label: 'SECRET',
    hint: KEY_WITHOUT_MARKER,
    pattern: regex('g')`(?<![A-Za-z\d+/])${KEY_WITHOUT_MARKER}[A-Za-z\d+/]{32}[A-Za-z\d+/=]*`,
    read({ index }, cursor) {
      const firstLineEnd = cursor.position;
      while (cursor.take(FULL_LINE));
      // After a key on one line, a short word is the start of something else.
      if (cursor.position > firstLineEnd) cursor.take(LAST_LINE);
      return [[index, cursor.position]];
    },
  },
]);
