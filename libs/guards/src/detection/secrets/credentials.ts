import type { Span } from '../finding.js';
import { type Cursor, type Match, type Rule, regex, valueSpanOf } from '../rule.js';
import { readQuoted } from './read-value.js';
import { isPlaceholder, isSecret, looksMadeUp, looksRandom, PASSWORD_LABEL } from './values.js';

const SHELL_WORD = /(?<value>[^\s"'`\\-][^\s"'`]{0,1024})/y;
const COOKIE = /;? ?(?<name>[\w.$-]{1,128})=(?<value>[^\s;"'\\]{0,8192})/y;
const AT_SIGN = /@/;
const ANY_FLAG = /\s-/;
const SESSION_COOKIE = /sess|sid|auth|token|jwt|secret|remember|csrf|xsrf/i;

/** Commands that take a password under a flag that doesn't say so, each with that flag. */
const PASSWORD_FLAGS: readonly [command: RegExp, flag: RegExp][] = [
  [/mysql\w{0,8}|mariadb(?:-\w{1,8})?/, /-p(?=\S)/],
  [
    /sshpass|[Pp]s[Ee]xec(?:\.exe)?|mongo(?:sh|dump|restore|import|export)?|(?:docker|podman|az|oc|registry) login/,
    /-p ?/,
  ],
  [/redis-cli/, /-a /],
  [/sqlcmd|mosquitto_[ps]ub/, /-P ?/],
  [/ldap[a-z]{3,6}/, /-w /],
  [/gh secret set \w{1,64}/, /(?:-b|--body)[ =]/],
  [/curl/, /(?:-[a-zA-Z]{0,4}u ?|--(?:proxy-)?user[ =])["']?[^\s:]{0,128}:/],
];

/** Secrets that a protocol or a command puts in a fixed place. */
export const CREDENTIALS: Rule[] = [
  {
    label: 'SECRET',
    hint: AT_SIGN,
    pattern: regex('g')`
      :\\?/\\?/[^\s:/?#"'<>]{0,128}:
      (?<value>(?!\d{1,5}[/?#])(?:(?:[^\s/?"'<>]|\?(?![\w.-]{1,40}=)){1,1024}|[^\s"'<>@]{1,128}))(?=@[\w[$%{/])`,
    read: unlessPlaceholder,
  },
  {
    label: 'SECRET',
    hint: AT_SIGN,
    // A token in place of the user's name.
    pattern: /:\/\/(?<value>[\w.~-]{16,256})(?=:?@|:x-oauth-basic@)/g,
    read: (match) => (looksRandom(match.groups?.value ?? '') ? [valueSpanOf(match)] : []),
  },
  {
    label: 'SECRET',
    hint: AT_SIGN,
    // The addresses of Go's MySQL driver, and below those of Oracle.
    pattern: /(?<=\w):(?<value>[^\s:"'/]{1,128})(?=@(?:tcp|unix)\()/g,
    read: unlessPlaceholder,
  },
  {
    label: 'SECRET',
    hint: AT_SIGN,
    pattern: /(?:oracle:thin:|sqlplus )\w{1,64}\/(?<value>[^\s@"']{1,128})(?=@)/g,
    read: unlessPlaceholder,
  },
  {
    label: 'SECRET',
    hint: /authorization|bearer/i,
    pattern: regex('gi')`
      (?:authorization[\\"'\]]{0,4} ?(?:[:=,]|=>|(?= \\?"(?:basic|token) )) {0,8}[\\"'${'`'}]{0,4}(?<scheme>[a-z-]{3,12} (?:token=|key=)?)?|\b(?<bearer>bearer) )
      (?<value>[\w.~+/=:|-]{2}[\w.~+/=:|-]*)`,
    read(match) {
      const { scheme = '', bearer, value = '' } = match.groups ?? {};
      if (isPlaceholder(value) || value.includes('://')) return [];
      const isCredential = looksRandom(value) || (looksMadeUp(value) && !/[a-z]\.[a-z]/i.test(value));
      const hasScheme =
        /^(?:basic|bearer|token) /i.test(scheme) &&
        !/^(?:[A-Z_]+|tokens?|auth\w*|credentials|header|scheme)\.?$|^your/.test(value);
      const isLongAfterBearer =
        bearer !== undefined && value.length >= 16 && !/^[A-Z_]+$|^[a-z]+[-_.][a-z._-]+$/.test(value);
      return (isCredential && !/^(?:AWS4|Credential=)/.test(value)) || hasScheme || isLongAfterBearer
        ? [valueSpanOf(match)]
        : [];
    },
  },
  {
    label: 'SECRET',
    hint: /cookie/i,
    pattern: /cookie\\?["']?(?:: ?| )\\?["']?(?=[\w.$-]{1,128}=)/gi,
    read: (_match, cursor) => readCookies(cursor),
  },
  {
    label: 'SECRET',
    hint: /identified|PASSWORD FOR/i,
    // In lower case it may be a sentence, unless an SQL string follows.
    pattern:
      /IDENTIFIED (?:WITH '?\w{1,40}'? )?(?:BY|AS) (?:PASSWORD )?|SET PASSWORD FOR \S{1,128} ?= ?(?:PASSWORD\()?|identified (?:with \w{1,40} )?by (?:password )?(?=')/g,
    read: (_match, cursor) => readQuoted(cursor, PASSWORD_LABEL) ?? readShellWord(cursor),
  },
  {
    label: 'SECRET',
    hint: /machine /,
    pattern:
      /machine \S{1,128}(?:\s{1,16}login \S{1,128}\s|\s{0,2}[\n\u2028])[\s\d+]{0,16}password (?<value>[^\s"']{1,1024})/g,
    read: unlessPlaceholder,
  },
  {
    label: 'SECRET',
    hint: /echo /,
    pattern:
      /echo (?:-n )?(?=(?:"[^"\n]{1,256}"|'[^'\n]{1,256}'|\S{1,256}) ?\| ?(?:sudo -S|chpasswd|[^\n|]{1,200}-(?:stdin|with-token)))/g,
    read: (_match, cursor) => readQuoted(cursor, PASSWORD_LABEL) ?? readShellWord(cursor),
  },
  {
    label: 'SECRET',
    hint: ANY_FLAG,
    // Some services take a key as the user's name, with no password.
    pattern: /-(?<=\s-)(?:u|-user) ["']?(?<value>[\w-]{16,256})(?=:(?:[Xx]|api_token)?(?:["'\s]|$))/g,
    read: (match) => (looksRandom(match.groups?.value ?? '') ? [valueSpanOf(match)] : []),
  },
  {
    label: 'SECRET',
    hint: /(?:login|unseal) \S{20}/,
    pattern: /(?:vault login|operator unseal) (?<value>[\w+/=.-]{20,256})/g,
    read: (match) => (looksRandom(match.groups?.value ?? '') ? [valueSpanOf(match)] : []),
  },
  ...PASSWORD_FLAGS.map(passwordFlag),
];

function passwordFlag([command, flag]: (typeof PASSWORD_FLAGS)[number]): Rule {
  // Only what goes on as a command line is read, so that a sentence about the command is not held back.
  const argument = /[ \t]{1,8}(?:\\\r?\n[ \t]{0,40})?/;
  const word = /(?:"[^"\n]{0,256}"|'[^'\n]{0,256}'|[^\s|;&"'][^\s|;]{0,256})/;
  return {
    label: 'SECRET',
    hint: ANY_FLAG,
    pattern: regex(
      'g',
    )`\b${command}(?=${argument}(?:-|(?!(?:to|is|or|and|for|in|on|with|can|will) )\S{1,256}${argument}-|"))(?:${argument}${word}){0,24}?${argument}${flag}`,
    read: (_match, cursor) => readQuoted(cursor, PASSWORD_LABEL) ?? readShellWord(cursor),
  };
}

function readShellWord(cursor: Cursor): Span[] {
  const word = cursor.take(SHELL_WORD);
  const value = word?.[0].replace(/[;,)]$/, '') ?? '';
  return word && isSecret(value, PASSWORD_LABEL) && !/^\d+:\d+$/.test(value)
    ? [[word.index, word.index + value.length]]
    : [];
}

function readCookies(cursor: Cursor): Span[] {
  const spans: Span[] = [];
  for (let count = 0, cookie = cursor.take(COOKIE); cookie && count < 200; count++, cookie = cursor.take(COOKIE)) {
    const { name = '', value = '' } = cookie.groups ?? {};
    if (SESSION_COOKIE.test(name) || looksRandom(value)) spans.push(...unlessPlaceholder(cookie));
  }
  return spans;
}

function unlessPlaceholder(match: Match): Span[] {
  return isPlaceholder(match.groups?.value ?? '') ? [] : [valueSpanOf(match)];
}
