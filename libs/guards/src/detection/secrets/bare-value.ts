import { regex } from '../rule.js';
import { isUpperCaseName, wordsOf } from './names.js';
import { isSecret, type Label, looksRandom } from './values.js';

/** A value without quotes is a literal in a configuration file and an expression in code. Only its setting can tell. */
export interface Setting extends Label {
  /** The few characters before the name. */
  readonly before: string;
  /** What stands between the name and the value, with its spaces. */
  readonly operator: string;
}

/** White space, a closing quote or tag, or the next parameter. */
const END_OF_VALUE =
  /\s|\\*["'`](?![A-Za-z\d])|<\/|<br|&amp;|&&|&[\w.[\]-]+=|;[A-Za-z][\w ]*=|,["']?[\w.-]+["']?[=:]|$/;
/** An entry of an env or properties file has its line to itself, so only what encloses the whole file ends it early. */
const END_OF_ENTRY = /(?<!\\)\s|\\*"(?![A-Za-z\d])|['`](?:[\s,;)]|$)|<\/[a-z]+>|<br|$/;
const STARTS_LINE = /(?:^|\n|\u2028| {2}|\t|- )$/;
const CLOSERS: Readonly<Record<string, string>> = { ')': '(', ']': '[', '}': '{', '>': '<' };

const IDENTIFIER = /[A-Za-z_$][\w$]*/;
const PATH = regex('')`^[&*!@:-]{0,2}${IDENTIFIER}(?:(?:\??\.#?|->|::)${IDENTIFIER})*`;
const KNOWN_OBJECT =
  /^\W*(?:self|this|cls|process|os|env|config|conf|cfg|settings|options|opts|args|params|props|req|request|var|local|data|module|secrets)(?:\??\.|->|\[)/;
const QUALIFIED_CONSTANT = /^\w+\.[A-Z][A-Z\d]*_[A-Z\d_]+$/;
const QUALIFIED_TYPE = /^[\w.]+::|^\w+\.[A-Z]\w*[a-z]{2}$/;
/** What follows a name in a call, an index, a generic type or the literal of a struct. */
const CALL_OR_INDEX = /^(?:!?\(|\[|<[A-Z]|\{(?:$|\[|\w+:|\})|\?\.)/;
/** A type assertion, a map, or a pointer's conversion. */
const GO_EXPRESSION = /^[\w.]+\.\([\w.*[\]]+\)$|^(?:make\()?map\[\w+\]|^\*\(\*/;
const PLAIN_CALL = /^[a-z_.]+[([](?:$|.*[)\]]$)/;
const AFTER_A_VARIABLE = /^(?:[!?+*/-]?$|\+\+|--|[|=,;)}])/;
/** A full stop after four digits ends a sentence, and not a floating-point number. */
const NUMBER_BUT_NO_PIN = /^(?:[!-]?\d{1,2}|\d+\.\d+|\d{1,3}\.|-?0x[\da-f]{1,8}[ul]{0,3})$/i;
/** A list, a block, a pattern, a path or an operator. */
const STARTS_STRUCTURE = /^(?:\[\]|\(|\/|\.\.|[{[]\W|\[\d+$|[{[][A-Za-z_.]+[\]}]?$|[-+*&=<>|~]+$)/;
const NAMES_A_VALUE = /pass|pw|secret|token|key|cred|auth|value|string|bytes|buffer|type|data|text|hash/i;
const DECLARATION = /(?:const|let|var|val|final|local|my) $|[$>]$|\w, $/;
const SIZED_TYPE = /^(?:[iuf](?:8|16|32|64)|u?int\d+(?:Array)?)$/i;
/** Words that start an expression or a type, or that hold a sentence together. */
const COMMON_WORD = regex('i')`^(?:
  await|new|typeof|function|async|lambda|yield|return|raise|throw|pass|continue|break|if|else|not|case|readonly|struct|const|mut
  |an?|the|this|that|these|it|its|your|our|their|you|we|i|is|are|was|be|been|has|have|can|cannot|must|should|will|may
  |to|of|for|in|on|at|by|as|with|from|and|or|but|when|which|no|see|use[ds]?|set|enter|please|same|only|here|below|above
  |password|passphrase|key|token|name|value|options?|flags?|arguments?|parameters?|file|invalid|incorrect|missing|wrong|expired|too|failed|error
  |changed|updated|saved|reset|bad|unknown|unsupported|expected|unexpected|string|str|bytes|bool|int|optional|required
)$`;

/** The secret with which `line` starts, if it does. */
export function bareSecret(line: string, setting: Setting): string | undefined {
  const inConnectionString = connectionStringValue(line, setting);
  if (inConnectionString) return isSecret(inConnectionString, setting) ? inConnectionString : undefined;
  const word = withoutPunctuation(line.slice(0, line.search(endOfValue(setting))));
  const after = line.slice(word.length);
  if (word === '' || isCode(word, after, setting)) return undefined;
  const value = phraseOf(word, line, setting) ?? word;
  if (value === word && isProse(word, after, setting)) return undefined;
  return isSecret(value, setting) ? value : undefined;
}

function endOfValue({ name, before, operator }: Setting): RegExp {
  // In a systemd unit.
  if (/ment=\\?"$/.test(before)) return /\\?"|$/;
  const isEntry = (isUpperCaseName(name) ? name.includes('_') : name.includes('.')) && operator === '=';
  if (isEntry && (STARTS_LINE.test(before) || /export $|\n\+$|^\+$/.test(before))) return END_OF_ENTRY;
  if (operator === '%3D') return /%26|[\s&"']|$/;
  if (/[?&]$/.test(before)) return /[\s&#"'<>]|\\"|$/;
  // No parameter follows an entry that has its line to itself.
  return operator.endsWith(' ') && STARTS_LINE.test(before) ? /\s|\\*["'`](?![A-Za-z\d])|<\/|$/ : END_OF_VALUE;
}

/** Only a semicolon ends it. */
function connectionStringValue(line: string, { name, before, operator }: Setting): string | undefined {
  if (operator !== '=' || !(before.endsWith(';') || /^P(?:assword|wd)$/.test(name))) return undefined;
  return /^[^\s;"'{][^;"']{0,127}(?=;(?:[A-Za-z][\w ]*=|["']|$))/.exec(line)?.[0];
}

export function isCommonWord(word: string): boolean {
  return COMMON_WORD.test(word);
}

/** Takes off what belongs to the syntax around the value. */
export function withoutPunctuation(word: string): string {
  let value = word;
  for (let rounds = 0; rounds < 8; rounds++) {
    const last = value.at(-1) ?? '';
    const opener = CLOSERS[last];
    if (value.endsWith('**') || /[)\]}][.:]$/.test(value)) value = value.slice(0, last === '*' ? -2 : -1);
    else if (/[,;\\]$/.test(value) || (opener && !value.includes(opener))) value = value.slice(0, -1);
    else break;
  }
  return value;
}

/** Environment variables, flags, query strings and connection strings hold no expressions. */
function isAlwaysLiteral({ name, before, operator }: Setting, after: string): boolean {
  if (operator !== '=' && operator !== ':-' && !/^\s+$/.test(operator)) return false;
  return (
    (isUpperCaseName(name) && !/^[,)]/.test(after)) ||
    name.startsWith('-') ||
    /[?&;]$/.test(before) ||
    /^;\w/.test(after)
  );
}

function isCode(word: string, after: string, setting: Setting): boolean {
  const { name, before, operator } = setting;
  if (KNOWN_OBJECT.test(word) || QUALIFIED_CONSTANT.test(word)) return true;
  if (GO_EXPRESSION.test(word)) return true;
  // As in `this.token = token;`.
  if (name.endsWith(word) && (/^[;,]/.test(after) || (name.includes('.') && operator === ' = '))) return true;
  if (looksRandom(word) && !QUALIFIED_TYPE.test(word)) return false;

  const path = PATH.exec(word)?.[0];
  const rest = word.slice(path?.length);
  const isCall = CALL_OR_INDEX.test(rest) && !hasStrayBrackets(word, after);
  if (isAlwaysLiteral(setting, after)) return isCall && PLAIN_CALL.test(word);
  if (!path) {
    const isNumberedConstant = /^\d{3,5}$/.test(word) && /^\s+= $/.test(operator) && isUpperCaseName(name);
    const isProtobufField = /^\d+$/.test(word) && /(?:string|bytes) $/.test(before);
    return isNumberedConstant || isProtobufField || NUMBER_BUT_NO_PIN.test(word) || STARTS_STRUCTURE.test(word);
  }
  return isCall || (AFTER_A_VARIABLE.test(rest) && isReference(path, after, setting));
}

/** As a generated password has them, and a call doesn't. */
function hasStrayBrackets(word: string, after: string): boolean {
  if (/[^[][)\]](?!byte|u?int)[A-Za-z\d]/.test(word)) return true;
  return after.trim() === '' && /^\w+[([][^()[\]]*[^()[\]{.,]$|^[A-Z][a-z]+\(\d{4}\)!?$/.test(word) && /\d/.test(word);
}

/** Whether a plain word, or a dotted one, refers to a variable or a type. */
function isReference(path: string, after: string, { name, before, operator }: Setting): boolean {
  const continuesAsCode = /^(?:[,;)\]}]| *(?:[|&?+*%=<>{})]|\/[ /]|as |if |or |and ))/.test(after);
  const isMember = /\.|::|->/.test(path);
  const [pathWords, nameWords] = [path, name].map((words) => wordsOf(words).replace(/_\d$/, '')) as [string, string];
  if (/::|->/.test(path) || (/^[&*:-]/.test(path) && (isMember || !/\d/.test(path)))) return true;
  if (isMember && /[A-Z_]/.test(path) && NAMES_A_VALUE.test(path)) return true;
  // Digits are rare in the name of a variable, and usual in a password.
  if (/\d/.test(path)) return SIZED_TYPE.test(path) || (continuesAsCode && (isMember || pathWords === nameWords));
  if (continuesAsCode || path.length < 3 || /^[!@_]/.test(path)) return true;
  if ((DECLARATION.test(before) && operator.includes('= ')) || KNOWN_OBJECT.test(name) || /^[a-z]\./.test(name))
    return true;
  if (name.includes('.') && operator === ' = ' && /[ \t]$/.test(before)) return true;
  if (isUpperCaseName(name)) return isUpperCaseName(path) && path.includes('_');
  if (/:=|=>/.test(operator) || (operator === ':' && /["']$/.test(before))) return true;
  if (/^(?:my|super|very|top|some)_?[a-z]/.test(pathWords)) return false;
  const isCompound = /[._]|[a-z][A-Z]/.test(path);
  if (operator.includes(':'))
    return isCompound && (isMember || path === name || /^[A-Z]/.test(path)) && NAMES_A_VALUE.test(path);
  // Assignments in code are mostly indented, and those in a configuration file are not.
  const isIndented = /\s$/.test(before) && !before.endsWith('\n');
  if (operator === '=') return path === name ? isIndented || isCompound : isMember && NAMES_A_VALUE.test(path);
  return nameWords.endsWith(pathWords) || (isCompound && (isIndented || NAMES_A_VALUE.test(path)));
}

/** In YAML, INI and properties files, a value goes on to the end of its line. */
function phraseOf(word: string, line: string, { before, certainty, name, operator }: Setting): string | undefined {
  if (certainty !== 'certain' || !STARTS_LINE.test(before) || name.includes(' ') || operator.includes('*'))
    return undefined;
  const phrase = line.replace(/\s+(?:#|;|\/\/).*$/, '').trimEnd();
  const words = phrase.split(/ +/);
  if (words[0] !== word || words.length < 2 || words.length > 12) return undefined;
  // After a variable may come the command that it is set for.
  if (
    operator === '=' &&
    isUpperCaseName(name) &&
    !(words.length > 2 && /^[a-z ]+$/.test(phrase) && !COMMAND.test(words[1] ?? ''))
  )
    return undefined;
  return words.every((each) => /^[\p{L}\d][\p{L}\d!@#$%&*_-]*$/u.test(each) && !COMMON_WORD.test(each))
    ? phrase
    : undefined;
}

const COMMAND =
  /^(?:psql|mysql|pg|npm|npx|node|python|docker|make|go|sh|bash|sudo|git|java|cargo|yarn|bundle|terraform|aws)$/;

/** As in "password: the one to log in with". */
function isProse(word: string, after: string, setting: Setting): boolean {
  if (!/^\p{L}[\p{L}'-]*[.:]?$/u.test(word) || looksRandom(word) || isAlwaysLiteral(setting, after)) return false;
  if (setting.operator === '=') return false;
  const goesOn = /^ +[\p{L}("'`%]/u.test(after);
  return goesOn || (word !== 'password' && COMMON_WORD.test(word.replace(/[.:]$/, '')));
}
