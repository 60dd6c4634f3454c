import type { Span } from '../finding.js';
import { type Cursor, regex, valueSpanOf } from '../rule.js';
import { bareSecret, type Setting } from './bare-value.js';
import { isSecret, type Label, looksIssued, looksMadeUp, looksRandom } from './values.js';

/** A bare value is judged by at most this much of its line, which keeps the time linear in minified code. */
const LINE = /[^\r\n\u2028]{1,256}/y;
const REST_OF_LONG_VALUE = /[^\s"'`\\&;,<]*/y;

/** With a string prefix such as Python's `b`, or inside a conversion such as `[]byte(…)`. It may be escaped for JSON. */
const OPENING_QUOTE = regex('y')`
  (?:(?:new )?(?:\[\]byte|Some|String|String::from|Secret\w{0,8}(?:::new)?|Buffer\.from)\(?)?
  (?:[bfruNEL@$]|br|rb|r#)?(?<quote>"""|'''|\\{0,3}["']|${'`'}|“|‘|&quot;)`;
const QUOTED: Readonly<Record<string, RegExp>> = {
  '"': /[^"\\\r\n]*(?:(?:\\.|\\\u2028|""(?=\w))[^"\\\r\n]*){0,200}/y,
  "'": /[^'\\\r\n]*(?:(?:\\.|\\\u2028|''(?=\w))[^'\\\r\n]*){0,200}/y,
  '`': /[^`\r\n]{0,16384}/y,
  '“': /[^”\r\n]{0,256}/y,
  '‘': /[^’\r\n]{0,256}/y,
  '"""': /(?:[^"]{1,512}|"(?!"")){0,200}/y,
  "'''": /(?:[^']{1,512}|'(?!'')){0,200}/y,
  '&quot;': /(?:[^&\r\n]|&(?!quot;)){0,256}/y,
};
const IN_ESCAPED_QUOTES = /(?:[^"'\\\r\n]{1,512}|'(?=\w)|\\\\\\"(?=\w)|\\+(?![\\"'])){0,200}/y;
const CLOSING_QUOTE = /"""|'''|\\{0,3}["'`”’]|&quot;/y;
/** The quote closed a string that ends with the label, as in `"password=" + value`, and this is the code after it. */
const CODE_AFTER_STRING =
  /^\s*(?:[,;+.%)\]}]+(?:\s|$)|<<|\)[.,;)]|\.(?:format|concat)\(|\+[\w.]+(?:\+|, )|,\w+,)|^\s+$/;

const LINE_BREAK = /(?:\r?\n|\u2028{1,2})/;
const BLOCK_SCALAR = regex('y')`
  [|>][+-]?\d?[ \t]*${LINE_BREAK}(?<indent>[ \t]{1,40})
  (?<value>\S.*(?:${LINE_BREAK}{1,3}\k<indent>.+){0,400})`;
/** An anchor, or a tag that doesn't make the value a reference. */
const YAML_PROPERTY = /(?:&[a-z][\w-]{0,40}|!!(?:str|binary)) (?=[\w"'|>])/y;
const HEREDOC = /<<[-~]?["']?(?<end>[A-Z_]{2,16})["']?\r?\n[ \t]*(?<value>.+(?:\r?\n(?![ \t]*\k<end>).+){0,400})/y;
const LIST_START = /\[\s{0,80}(?=\\?["'])|\s{1,80}- +/y;
const LIST_SEPARATOR = /,\s{0,80}(?=\\?["'])|[ \t]*\r?\n[ \t]{0,80}- +/y;
const NEXT_LINE = /[ \t\\(]{0,8}(?:\r?\n|\u2028)\s{0,80}(?:```[a-z]{0,12}\s{1,80})?/y;
const LONE_WORD = /(?<value>[^\s"'`]{1,4096})(?=[ \t]*(?:[\r\n\u2028]|$))/y;
/** The variable that is read may have any name, as in `password = getenv("DB", "hunter2")`. */
const UP_TO_DEFAULT = /(?:\w{1,10}\.)?(?:[Gg]et[Ee]nv|environ\.get|env|ENV\.fetch)\(["']\w{1,64}["'], ?/y;
const WRAPPED = /["'](?<value>(?<firstLine>[\w+/]{32,128})(?:\r?\n[ \t]{0,80}[\w+/=]{1,128}){1,200})(?=["'])/y;
const JOINT = /[ \t]{0,8}[+\\.]?\s{1,80}(?:[+.] ?)?(?=["'])/y;
/** At least twelve bytes, as the literal of an array. */
const BYTES = regex('y')`
  (?:\[\d{0,3}\]byte|new byte ?\[\] ?|bytes\(|(?:new )?Uint8Array\(|Buffer\.from\(|vec!|&)?[[{]\s{0,80}
  (?<value>(?:(?:0x[\da-fA-F]{1,2}|-?\d{1,3}),\s{0,80}){11,4096}(?:0x[\da-fA-F]{1,2}|-?\d{1,3}))(?!\w)`;
const QUOTE_AHEAD = /\\{0,3}["'`]/y;
const KEY_AHEAD = /\\{0,3}["'][^"'\n]{0,128}["']\s?[:=]/y;

/** The secrets in what is assigned at the cursor. */
export function readAssigned(cursor: Cursor, setting: Setting): Span[] {
  cursor.take(YAML_PROPERTY);
  const block = cursor.take(BLOCK_SCALAR) ?? cursor.take(HEREDOC);
  if (block) return isSecret(block.groups?.value ?? '', setting) ? [valueSpanOf(block)] : [];
  if (/(?:word|key|token)s$/i.test(setting.name) && cursor.take(LIST_START)) return readList(cursor, setting);
  if (cursor.take(NEXT_LINE)) return readOnNextLine(cursor, setting);
  const bytes = setting.certainty === 'certain' ? cursor.take(BYTES) : undefined;
  if (bytes) return [valueSpanOf(bytes)];
  if (cursor.take(UP_TO_DEFAULT)) return readQuoted(cursor, setting) ?? [];
  const wrapped = cursor.take(WRAPPED);
  if (wrapped) return looksRandom(wrapped.groups?.firstLine ?? '') ? [valueSpanOf(wrapped)] : [];
  const quoted = readQuoted(cursor, setting);
  if (!quoted) return readBare(cursor, setting);
  return quoted.length > 0 ? [...quoted, ...readJoined(cursor, setting)] : [];
}

/** The further parts of a long string that code writes over several lines. */
function readJoined(cursor: Cursor, label: Label): Span[] {
  const spans: Span[] = [];
  while (cursor.take(JOINT) && !cursor.peek(KEY_AHEAD)) {
    const part = readQuoted(cursor, label, looksIssued) ?? [];
    if (part.length === 0) break;
    spans.push(...part);
  }
  return spans;
}

export function readValue(cursor: Cursor, setting: Setting): Span[] {
  return readQuoted(cursor, setting) ?? readBare(cursor, setting);
}

/** Undefined if there is no quote at the cursor. */
export function readQuoted(cursor: Cursor, label: Label, accept = isSecret): Span[] | undefined {
  const quote = cursor.take(OPENING_QUOTE)?.groups?.quote;
  if (quote === undefined) return undefined;
  const start = cursor.position;
  let value = cursor.take(QUOTED[quote] ?? IN_ESCAPED_QUOTES)?.[0] ?? '';
  // Output that was cut short has no closing quote. Neither has the code after a string that ends with the label.
  if (!cursor.take(CLOSING_QUOTE)) value = /^[\w/$][^\s()]*/.exec(value)?.[0] ?? '';
  return value.length > 1 && !CODE_AFTER_STRING.test(value) && accept(value, label)
    ? [[start, start + value.length]]
    : [];
}

function readBare(cursor: Cursor, setting: Setting): Span[] {
  const start = cursor.position;
  const line = cursor.peek(LINE)?.[0] ?? '';
  const value = bareSecret(line, setting);
  if (value === undefined) return [];
  cursor.position += value.length;
  if (value.length === 256) cursor.take(REST_OF_LONG_VALUE);
  return [[start, cursor.position]];
}

function readList(cursor: Cursor, setting: Setting): Span[] {
  const spans: Span[] = [];
  for (let item = readValue(cursor, setting); item.length > 0; item = readValue(cursor, setting)) {
    spans.push(...item);
    if (!cursor.take(LIST_SEPARATOR)) break;
  }
  return spans;
}

/** The next line may as well be the next entry, so it must hold nothing but a value. */
function readOnNextLine(cursor: Cursor, setting: Setting): Span[] {
  if (cursor.peek(QUOTE_AHEAD)) {
    const isOneWord = (value: string, label: Label) => !/\s/.test(value) && isSecret(value, label);
    return cursor.peek(KEY_AHEAD) ? [] : (readQuoted(cursor, setting, isOneWord) ?? []);
  }
  const line = cursor.take(LONE_WORD);
  const value = line?.groups?.value ?? '';
  const isEntry = /[:,;{(]$|^[\w.-]+=[^=]|^[A-Z_\d]+=$|^#/.test(value);
  return line && !isEntry && (looksRandom(value) || looksMadeUp(value)) && isSecret(value, setting)
    ? [valueSpanOf(line)]
    : [];
}
