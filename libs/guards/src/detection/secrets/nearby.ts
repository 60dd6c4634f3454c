import { LRUCache } from 'lru-cache';
import type { Span } from '../finding.js';
import { type Cursor, regex } from '../rule.js';
import { type Certainty, certaintyOf, isDescriptive, isPublic, wordsOf } from './names.js';
import { isUuid, looksGenerated, looksIssued } from './values.js';

/** Words that label no secret, but make one likely of a random value that goes with them. */
export const CUE = /api|access|private|login|client|hmac|appid|salt/i;

/** A name, with as much as is known of it. */
interface Cue {
  readonly name: string;
  readonly before: string;
  readonly certainty: Certainty | undefined;
}

/** What a name says about the values near it. */
interface Meaning {
  readonly isHint: boolean;
  /** As the name of a function. */
  readonly takesSecrets: boolean;
  /** As a segment of a URL's path. */
  readonly labelsSegment: boolean;
}

const HINTS_AT_A_SECRET = regex('')`
  (?:^|_)(?:keys?|tokens?|secrets?|credentials?|auth|authenticate|hmac)(?:_|\d*$)
  |(?:api|access|private|login|appid|(?:^|_)salt)$`;
/** The argument of such a function says which secret is meant. */
const LOOKS_UP = /^(?:get|read|load|fetch|find|delete|remove|has|describe|lookup)_/;

const RANDOM = /[\w+/~!@#$%^&*-][\w+/=.~!@#$%^&*-]{15,4096}/;
const QUOTE = /\\{0,3}["'`]/;
/** A string that is a key of an object is no value. */
const STRING = regex('')`${QUOTE}{1,2}(?<value>${RANDOM})(?<closing>${QUOTE})(?!:)`;
const BARE_OR_STRING = regex('')`${QUOTE}?(?<value>[\w+/-][\w+/=.~-]{14,512}[\w+/=-])(?<closing>)(?![\w+/=~(@-]|\.\w)`;
const SIMPLE_ARGUMENT = /(?:\\?"[^"\n]{0,128}"|'[^'\n]{0,128}'|[\w$.]{1,60}),\s{0,40}/;

const ASSIGNED = regex('y')`(?:${QUOTE}?\]? ?(?::=|=>|[:=]) {0,8}|>)${BARE_OR_STRING}`;
/** A default, a conversion, a branch or a list. A comma outside brackets would start the next entry. */
const IN_EXPRESSION = regex('y')`
  ${QUOTE}?\]? ?(?::=|[:=](?![=:])) ?(?:[^\n\u2028;=:,{}"'${'`'}]|"\w{1,48}",?|'\w{1,48}',?){0,64}?(?:(?<=[([])\s{1,40})?${STRING}`;
const FIRST_ARGUMENT = regex('y')`\(\s{0,40}${SIMPLE_ARGUMENT}{0,3}?${STRING}`;
const LATER_ARGUMENT = regex('y')`,\s{0,40}${SIMPLE_ARGUMENT}{0,2}?${STRING}`;
const RETURNED = regex('y')`\(\)(?:[\w :>&'-]{0,24}(?:\{|:)\s{0,40}return | ?=> ?)${STRING}`;
/** The next item of a pair, the value of a macro, and the parameters of a remote call. */
const NEXT_STRING = regex('y')`
  (?:${QUOTE} ?,\s{0,40}(?:"params" ?: ?\[\s{0,40})?|[ \t\v]{1,40}(?:-> |to )?)${STRING}`;
const NESTED_VALUE = regex('y')`
  (?:${QUOTE}?:[ {]{0,3}\s{0,40}${QUOTE}?(?:value|default)${QUOTE}?: ?|["'](?: [\w-]{1,20}="[^"\n]{0,40}"){0,4} (?:value|content)=|, ?default[:=] ?)
  ${BARE_OR_STRING}`;
/** As in "API key (staging): …" and "the token for the test server is …". */
const AFTER_REMARK = regex('y')`
  (?: ?\([\w ]{1,24}\) ?[:=] ?| (?:for|of|from)(?: [\w.-]{1,24}){1,4}?(?: is |: ?))${BARE_OR_STRING}`;
/** Only in the singular, since `/tokens/…` is followed by an id. */
const NEXT_SEGMENT = /\/(?<value>[\w-]{20,512})(?<closing>)(?![\w.-])/y;

const LINKS = [IN_EXPRESSION, RETURNED, NEXT_STRING, NESTED_VALUE, AFTER_REMARK];

const meanings = new LRUCache<string, Meaning>({ max: 2000, memoMethod: meaningOf });

/** Random values that go with a name without being plainly assigned to it, or whose name says too little to be a label. */
export function readNearby(cursor: Cursor, cue: Cue): Span[] {
  const { name, before, certainty } = cue;
  if (!cursor.peek(/[\\"'`\]:=>(,/ \t\v]/y)) return [];
  const { isHint, takesSecrets, labelsSegment } = meanings.memo(name);
  if (takesSecrets) {
    const spans = readArguments(cursor);
    if (spans) return spans;
  }
  if (!isHint && !certainty) return [];
  const isSegment = before.endsWith('/') && labelsSegment;
  const links = isSegment ? [NEXT_SEGMENT] : certainty ? LINKS : [ASSIGNED, ...LINKS];
  for (const link of links) {
    const found = take(cursor, link);
    if (found) return fits(found.value, cue, link) && !(isSegment && isUuid(found.value)) ? [found.span] : [];
  }
  return [];
}

function meaningOf(name: string): Meaning {
  const words = wordsOf(name.replace(/.*\./, ''));
  const isHint =
    certaintyOf(name) !== undefined || (HINTS_AT_A_SECRET.test(words) && !isDescriptive(name) && !isPublic(name));
  return {
    isHint,
    takesSecrets: (isHint || words.endsWith('client')) && !LOOKS_UP.test(words),
    labelsSegment: /^(?:\w*token|secret|api_?key)$/.test(words),
  };
}

/** Undefined unless a call follows. A UUID among its arguments is the id of a client or a tenant. */
function readArguments(cursor: Cursor): Span[] | undefined {
  const found = [];
  for (let next = take(cursor, FIRST_ARGUMENT); next; next = take(cursor, LATER_ARGUMENT)) {
    if (found.push(next) === 4) break;
  }
  if (found.length === 0) return undefined;
  return found.filter(({ value }) => looksIssued(value) && !isUuid(value)).map(({ span }) => span);
}

function take(cursor: Cursor, link: RegExp): { value: string; span: Span } | undefined {
  const { value, closing = '' } = cursor.take(link)?.groups ?? {};
  const end = cursor.position - closing.length;
  return value === undefined ? undefined : { value, span: [end - value.length, end] };
}

function fits(value: string, { name, before, certainty }: Cue, link: RegExp): boolean {
  if (!looksIssued(value)) return false;
  if (certainty) return true;
  // On its own, "key" mostly names a row or a cache's entry, which has a hash or a short id.
  const isAlone =
    /^[_-]?keys?$/i.test(name) && !/[A-Za-z] $/.test(before) && (link !== IN_EXPRESSION || name !== 'key');
  return isAlone ? value.length >= 24 && looksGenerated(value) : !isUuid(value);
}
