import type { Span } from '../finding.js';
import { type Cursor, type Rule, regex, spanOf, valueSpanOf } from '../rule.js';
import { isCommonWord, type Setting, withoutPunctuation } from './bare-value.js';
import { type Certainty, certaintyOf, isUpperCaseName, KEYWORD, LEADING_WORDS, wordsOf } from './names.js';
import { CUE, readNearby } from './nearby.js';
import { readAssigned, readQuoted, readValue } from './read-value.js';
import { isSecret, type Label, looksMadeUp, looksRandom } from './values.js';

type Named = Omit<Setting, 'operator'>;

/** The quote, bracket or emphasis that closes a name. */
const CLOSE = /\\{0,3}["'`”’]?\]?[*_]{0,2}/;
const TYPE = regex('')`
  \??: ?(?:&(?:'static )?str|[Ss]tr(?:ing)?\??|bytes|Secret\w{0,8}|(?:Optional|Final)\[str\]|str(?:ing)? \| (?:None|null|undefined))
  | (?:string|\[\]byte|As String|(?:VAR)?CHAR2?\(\d{1,4}\))|\[\d{0,4}\]| \{ get;(?: \w{3,7}){0,2};? \}`;
const ASSIGNMENT = regex('y')`
  ${CLOSE}${TYPE}?
  (?<operator>[ \t\v]{0,64}(?::=|=>|%3D|：|\?=|\|\|=|<-(?= )|=(?![=~>])|:-(?=\S)|:(?!:|//))(?:\*\*|__)?[ \t\v]{0,64}(?:\*\*(?=\w))?)`;
/** What follows is a secret only if it is in quotes. */
const COMPARISON_OR_DEFAULT = regex('y')`${CLOSE}\)? ?(?:[=!]==?|\|\||\?\?|or|\.equals\() ?(?=b?\\?["'])`;

/** From the name in one attribute or entry to the value in the next, as in Kubernetes, .NET, plists and Terraform. */
const PAIRED_VALUE = regex('iy')`
  \\?["']?(?:,\s{0,80}|\s{1,80}|: ?\{\s{0,80}(?=\\?"sensitive))
  (?:\\?"(?:type|sensitive)\\?": ?[\\"\w]{1,24},\s{0,80}){0,2}\\?["']?(?:parameter|android:)?value\\?["']? ?[:=] ?
  |" \{[^{}]{0,300}?\sdefault {0,20}= `;
const ELEMENT_START = regex('y')`
  (?:</(?:key|name)>\s{0,80}<(?:string|value)|\\?["']?(?: [^<>]{0,200})?)>\s{0,80}(?:<value>)?`;
const ELEMENT_TEXT = /<!\[CDATA\[(?<value>[^\n]{1,4096}?)(?=\]\]>)|[^<\s](?:[^<]{0,65536}[^<\s])?(?=\s{0,80}<\/)/y;
const NEXT_ARGUMENT = /\\?["']? ?, ?(?:default ?= ?)?(?=\\?["'][^"'\n]{1,256}["'] ?\))/y;
const ONLY_ARGUMENT = /[({](?=\\?["'][^"'\n]{1,256}["'][)}])/y;
/** From a flag to the next item of a list of arguments, in code, JSON or YAML. */
const NEXT_ITEM = /\\?["']?(?:,\s{0,80}(?=\\?["'][^-])|[ \t]{0,8}(?:\r?\n|\u2028{1,2})[ \t\d+]{0,80}- (?!["']?-))/y;
/** From a field's name to its value in a multipart form, and in PHP's `var_dump`. */
const FIELD_VALUE = /\\?"(?:(?:\r?\n|\u2028){2,4}(?!--)|\]=>\s{1,80}string\(\d{1,6}\) )/y;
const NEXT_HTML_CELL = /:?<\/(?:b|strong|t[dh]|dt)>:?\s{0,80}(?:<(?:td|dd|code)>){0,2}/y;
const HTML_WORD = /[^\s<"']{1,4096}/y;
const TABLE_CELL = /[*`]{0,2} {1,40}\| {1,40}/y;
const SENTENCE =
  /(?:(?: for (?:(?:the )?user )?[\w.@'"`-]{1,40})? (?:is|was|to)(?: now| set to)?:?| for [\w.@-]{1,40}:| [-–—]|['’]s)\s{1,8}(?:```[a-z]{0,12}\s{1,8}|\*\*)?/y;
const LAST_WORD = /[A-Za-z]{4,64}(?=[.,!]?(?:\r?\n|$)|[.,!] )/y;
const ADJECTIVE =
  /(?:ed|en|ing|ble|ect|ent|ure|ly|ong|less)$|^(?:weak|short|safe|fine|good|right|valid|lost|gone|blank|simple|okay)$/;
const AFTER_KEY = /(?: ?:?= ?["']?| (?:is )?)(?![\da-f]{8}-[\da-f]{4}-)[\w+/-]{20}/iy;
/** Not a version, nor the sentence that a check shows when it passes. */
const QUOTED_PASSWORD = /["'](?!\d+\.|(?:[A-Z<]|[a-z]{1,12}-)[^\s"']{0,40} [^\s"']{1,40} )[^\s"']{5}/y;
const LONG_WORD = /[ \t\v]{1,40}[\w+/.-]{20}/y;
const SPACE = /[ \t\v]{1,40}/y;
const WORD = /[^\s"'`]{1,4096}/y;

const KEYWORD_OR_CUE = regex('i')`${KEYWORD}|${CUE}`;

/** A value whose name says that it is a secret, in whatever syntax joins the two. */
export const LABELLED: Rule = {
  label: 'SECRET',
  hint: KEYWORD_OR_CUE,
  pattern: regex('gi')`
    (?<![\w-])(?<=(?<before>[^]{0,8}))
    ${LEADING_WORDS}
    [\w.-]{0,80}?${KEYWORD_OR_CUE}[\wñ.-]{0,48}`,
  read({ 0: name, groups: { before = '' } = {} }, cursor) {
    // In a query string, an assignment or a log, short names say more than they do as the keys of data.
    const isShortLabel = /^key$/i.test(name)
      ? !before.endsWith('var ') && cursor.peek(AFTER_KEY)
      : /[?&]$/.test(before) && /^sig(?:nature)?$/i.test(name);
    const certainty = isShortLabel ? 'possible' : certaintyOf(name);
    if (name.endsWith('.')) return [];
    const start = cursor.position;
    const spans = certainty ? readLabelled(cursor, { name, certainty, before }) : [];
    if (spans.length > 0) return spans;
    cursor.position = start;
    return readNearby(cursor, { name, certainty, before });
  },
};

function readLabelled(cursor: Cursor, named: Named): Span[] {
  const start = cursor.position;
  for (const read of FORMS) {
    cursor.position = start;
    const spans = read(cursor, named);
    if (spans) return spans;
  }
  return [];
}

/** Each gives undefined if its syntax is not what follows the name. */
const FORMS = [
  paired,
  inHtml,
  inField,
  assigned,
  compared,
  afterFlag,
  inElement,
  asArgument,
  inTable,
  inSentence,
  afterSpace,
];

function paired(cursor: Cursor, named: Named): Span[] | undefined {
  if (!/["'=:/] ?$/.test(named.before) || !cursor.take(PAIRED_VALUE)) return undefined;
  return readAssigned(cursor, { ...named, operator: ': ' });
}

function inHtml(cursor: Cursor, named: Named): Span[] | undefined {
  if (!named.before.endsWith('>') || !cursor.take(NEXT_HTML_CELL)) return undefined;
  const word = cursor.take(HTML_WORD);
  return word && isUnlikeAWord(word[0], named) ? [spanOf(word)] : [];
}

function inField(cursor: Cursor, named: Named): Span[] | undefined {
  if (!/(?: name=|\[)\\?"$/.test(named.before) || !cursor.take(FIELD_VALUE)) return undefined;
  return readValue(cursor, { ...named, name: `-${named.name}`, operator: ' ' });
}

function afterFlag(cursor: Cursor, named: Named): Span[] | undefined {
  if (!named.name.startsWith('--') || !/["']$|- $/.test(named.before) || !cursor.take(NEXT_ITEM)) return undefined;
  // A parser of arguments has the flag's description or its variable next.
  const isValue = (value: string, label: Label) => !/\s/.test(value) && isSecret(value, label);
  return readQuoted(cursor, named, isValue) ?? readValue(cursor, { ...named, operator: ' ' });
}

function assigned(cursor: Cursor, named: Named): Span[] | undefined {
  const match = cursor.take(ASSIGNMENT);
  if (!match) return undefined;
  const operator = match.groups?.operator ?? '';
  // The middle of a conditional, a `case`, an ARN, and a message about "/etc/passwd: …".
  if (operator.trim() === ':' && /(?:\? |case )["']?$|etc\/$|\d{7}:$/.test(named.before)) return [];
  return readAssigned(cursor, { ...named, operator, certainty: certaintyIn(cursor, named, operator) });
}

/** The syntax can say more than the name does. */
function certaintyIn(cursor: Cursor, { name, before, certainty }: Named, operator: string): Certainty {
  if (isUpperCaseName(name) && operator === '=') {
    if (/(?:^|_)(?:TOKEN|CREDENTIALS?)$/.test(name)) return 'certain';
    if (certainty === 'possible') return 'likely';
  }
  // A shell assigns nothing with "PASSWORD= command".
  if (isUpperCaseName(name) && /^= +$/.test(operator) && certainty === 'certain') return 'likely';
  const isShort = /^(?:pass|pwd|pw)$/i.test(name);
  return isShort && (/; ?$/.test(before) || cursor.peek(QUOTED_PASSWORD)) ? 'certain' : certainty;
}

function compared(cursor: Cursor, named: Named): Span[] | undefined {
  const match = cursor.take(COMPARISON_OR_DEFAULT);
  if (!match) return undefined;
  // As in `"password" || "phone"`, the name may be just one of several words.
  const isAlternative = /^["'`] ?[|o=!]|^ or/.test(match[0]) && !/env/.test(named.name);
  return readQuoted(cursor, named, isAlternative ? isUnlikeAWord : isSecret) ?? [];
}

function inElement(cursor: Cursor, named: Named): Span[] | undefined {
  if (!/(?:<(?:\w{1,6}:)?|(?:name|key)(?:=\\?["']|>))$/.test(named.before) || !cursor.take(ELEMENT_START))
    return undefined;
  const text = cursor.take(ELEMENT_TEXT);
  const value = text?.groups?.value;
  if (!text || !isSecret(value ?? text[0], named)) return [];
  return [value ? valueSpanOf(text) : spanOf(text)];
}

/** As in `define('DB_PASSWORD', 'x')` and `setPassword("x")`. */
function asArgument(cursor: Cursor, named: Named): Span[] | undefined {
  const isKey = /\( ?\\?["']$/.test(named.before) || (isUpperCaseName(named.name) && named.before.endsWith(', '));
  if (!cursor.take(isKey ? NEXT_ARGUMENT : ONLY_ARGUMENT)) return undefined;
  const words = wordsOf(named.name.replace(/.*\./, ''));
  if (!isKey && (/^(?:get|read|load|fetch|find|delete)/.test(words) || !KEYWORD.test(words))) return [];
  const isSetter = isKey
    ? isUpperCaseName(named.name) || /(?:put|set|erty)\(.$/.test(named.before)
    : /^(?:set_|with_|password$)/.test(words);
  return readQuoted(cursor, named, isSetter ? isSecret : isUnlikeAWord);
}

function inTable(cursor: Cursor, named: Named): Span[] | undefined {
  if (!/(?:\||^|\n|\u2028) *[*`]{0,2}$/.test(named.before) || !cursor.take(TABLE_CELL)) return undefined;
  return readQuoted(cursor, named, isUnlikeAWord) ?? readWord(cursor, named);
}

function inSentence(cursor: Cursor, named: Named): Span[] | undefined {
  const link = named.name === 'pass' ? undefined : cursor.take(SENTENCE)?.[0];
  // Only of a password do people say "'s" for "is". After other names, as in "the token's scope", it is a possessive.
  if (link === undefined || (/^['’]/.test(link) && !/pass/i.test(named.name))) return undefined;
  const isStated = named.certainty === 'certain' && /\bis\b/.test(link);
  const isPassword = named.certainty === 'certain' && /pass/i.test(named.name) && /\b(?:is|was)\b/.test(link);
  const quoted = readQuoted(cursor, named, isPassword && isStated ? isSecret : isUnlikeAWord);
  if (quoted) return quoted;
  // A plain word counts only where it ends a sentence that can hardly be about anything else.
  const word = isStated && (link.includes(':') || /\bmy $/i.test(named.before)) ? cursor.peek(LAST_WORD) : undefined;
  if (word && !isCommonWord(word[0]) && !ADJECTIVE.test(word[0]) && isSecret(word[0], named)) return [spanOf(word)];
  return readWord(cursor, named, /[.:?]$/, isPassword ? isChosenPassword : isSecretWord);
}

/** Flags, Dockerfiles, SQL, .netrc and the configuration of Redis or nginx. */
function afterSpace(cursor: Cursor, named: Named): Span[] | undefined {
  const { name, before, certainty } = named;
  const isDirective =
    /^--?[A-Za-z]|^(?:requirepass|masterauth|bindpw|rootpw)$/.test(name) || /(?:ENV|setenv|setx) $/.test(before);
  // The end of a path, such as "pod/secret-store", names a thing and not the column after it.
  const isLabel = certainty === 'certain' || isDirective || (!before.endsWith('/') && cursor.peek(LONG_WORD));
  if (!isLabel || !cursor.take(SPACE)) return undefined;
  const isStatement =
    name === 'PASSWORD' ||
    /(?:with|login) $/i.test(before) ||
    (/define\s$/.test(before) && /_PASS(?:WORD)?$/.test(name));
  // As in Gradle, where the line is nothing but the name and a string.
  const isEntry = name === 'password' && /(?:^|\n| {2}|\t|[{ ]:)$/.test(before);
  // A field's tag in Go.
  if (cursor.peek(/`\w+:"/y)) return [];
  const quoted = readQuoted(cursor, named, isDirective || isStatement || isEntry ? isSecret : isUnlikeAWord);
  if (quoted) return quoted;
  if (!isDirective) return readWord(cursor, named, /[.:?]$/);
  const word = cursor.peek(WORD)?.[0] ?? '';
  // The next flag, a usage message's stand-in, or a sentence about the flag.
  if (/^[-[<|(=]|^[A-Z_]+\W?$/.test(word) || isCommonWord(word.replace(/\W$/, ''))) return [];
  // Such a sentence may be in any language, whose commonest words are short.
  if (/^-\w/.test(name) && /^\p{L}{1,3}$/u.test(word)) return [];
  return readValue(cursor, { ...named, name: `-${name}`, operator: ' ' });
}

/** Where only the look of a word tells a secret from the rest of a sentence. */
function readWord(cursor: Cursor, label: Label, endOfSentence = /$/, accept = isSecretWord): Span[] {
  const start = cursor.position;
  const word = withoutPunctuation((cursor.peek(WORD)?.[0] ?? '').replace(endOfSentence, ''));
  return accept(word, label) ? [[start, start + word.length]] : [];
}

function isSecretWord(word: string, label: Label): boolean {
  const isCode =
    /^[*&]|^\w+\.[A-Z][A-Za-z_]+\d{0,3}$/.test(word) ||
    (/^\W|[a-z]\.[A-Za-z]|=.|::|<\$/.test(word) && !looksRandom(word));
  return !isCode && isUnlikeAWord(word, label);
}

/** After "the password is", a dot or a leading symbol is no sign of code, and digits alone will do. */
function isChosenPassword(word: string, label: Label): boolean {
  return isUnlikeAWord(word, label) || (/^\d{4,}$|^\p{L}{4,}[@#$%&*]+$/u.test(word) && isSecret(word, label));
}

function isUnlikeAWord(value: string, label: Label): boolean {
  return (looksRandom(value) || looksMadeUp(value)) && isSecret(value, label);
}
