import { regex } from '../rule.js';
import { type Certainty, certaintyOf, isUpperCaseName, wordsOf } from './names.js';

/** What labels a value. */
export interface Label {
  readonly name: string;
  readonly certainty: Certainty;
}

export const PASSWORD_LABEL: Label = { name: 'password', certainty: 'certain' };

/** A variable, a template's slot, a stand-in, or the label that a redactor or pseudonymizer has left. */
const PLACEHOLDER = regex('')`
  ^\$(?:[{(]|[A-Z_][A-Z\d_]*$|[a-zA-Z_]+(?:[.:[]|->)|[a-zA-Z_]{0,40}(?:[Pp]ass|[Pp]w|[Ss]ecret|[Tt]oken|[Kk]ey|val|arg|cred|auth|input)[a-zA-Z_]*$|[a-z]{1,3}$|\d$)|^\{\{|^\{%|^<%|^#\{|^%[({]|^(?:%[a-z]\W{0,2})+$|^\{\w*\}\W?\{|^%\w+%$|^@\w+@$|^__[A-Z_]+__$
  |^\{[A-Za-z_.[\]]*(?:![rs])?\}$|^<[A-Za-z][\w .-]*>$|\$\{[\w.]+\}|\{[a-z]{2,}[a-z_.]*[a-z]\}
  |^\[[A-Z][A-Z\d_]*(?:_[a-z\d]{12})?\]|^\W{0,4}REDACTED\W{0,4}$|^\w{0,8}-?\.\.\.$|^[xX*•.#_-]+$`;
const NOT_A_VALUE = regex('i')`^(?:
  true|false|yes|no|on|off|null|nil|none|undefined|nan|empty|unset|required|optional|redacted|hidden|masked|n/a|todo
  |string|str|text|bytes|number|int|integer|bool|boolean|any|unknown|never|object|function|symbol|void|read|write|include|omit|same-origin|hashed
  |bearer |basic |string_value
)[!?]?$|^(?:required|nullable|sometimes)\|`;
/** A dependency's name may end in "token" or "password". */
const VERSION =
  /^(?:[v^~]|[<>=]=? ?)?(?:0|[1-9]\d{0,2})(?:\.(?:0|[1-9]\d{0,2}|x)){1,2}(?:-[a-z]+[.\d]*)?$|^(?:workspace|catalog|npm):/;
/** What a file of translations has under "password". */
const TRANSLATION =
  /^(?:Passwort|Kennwort|Mot de passe|Contraseña|Senha|Wachtwoord|Hasło|Lösenord|Пароль|Şifre|密码|密碼|パスワード|비밀번호)$/;
const COLOUR = /^#(?:[\da-f]{6}|[\da-f]{8})$/i;
const LOCATION =
  /^(?:[a-z][a-z\d+]*:\/\/|arn:|~?\.{0,2}\/[a-z.][a-z\d_.-]*(?:\/|$)|[A-Z]:\\)|\.(?:pem|key|json|txt|crt|p12|html?|js|ts|py)$/;
const TECHNICAL_TERM =
  /^(?:0x[\da-f]+|\d+[a-z]{1,5}|\d+[*-][a-z]+)$|(?<![a-z])(?:u?int|float|utf|latin|sha|[ehr]s|base|oauth|ipv|pkcs|pbkdf|argon|rfc|x|md|aes)-?\d+(?![a-z\d])/i;
const ACTION = /^(?:Reset|Change|Show|Hide|Confirm|Update)$/;
/** Too short to be told from words by its letters, but it has digits all through it. */
const SHORT_KEY = /^(?=[A-Za-z\d]{12,15}$)(?:.*\d[A-Za-z]){3}/;
const NAME_OR_NUMBER = /(?:(?<![A-Za-z\d])[A-Za-z][a-z]{2,24}[_./-]){2}|^0x[\da-f]{1,40}$|^sha\d+-/;
/** The names of cryptography's types and algorithms have as many digits as a key, as in `Ed25519PrivateKey`. */
const TYPE_OF_SECRET = regex('')`
  ^[A-Za-z\d]{0,40}(?:(?:Public|Private)Key(?:Types?)?|[a-z]Credentials?)$
  |^(?:PBKDF2|PBE|SHA\d{1,3})[Ww]ith[A-Z][\w/]{2,32}$|^X?ChaCha20-?Poly1305$`;
/** Its abbreviations may be as hard to pronounce as a key, as in `rpc.jsonrpc.version`. */
const DOTTED_NAME = /^[a-z_]{2,16}(?:\.[a-z_]{2,16}\d{0,3}){2,8}$/;
const MENTION = /pass(?:word|wort|wd|phrase)|contrase|kennwort|secret|token|\bkeys?\b/i;

/** Whether a value that is certainly a literal, and not code, is a secret. */
export function isSecret(value: string, { name, certainty }: Label): boolean {
  if (isPlaceholder(value) || NOT_A_VALUE.test(value) || isLocation(value) || !/[\p{L}\d]/u.test(value)) return false;
  if (VERSION.test(value) || TRANSLATION.test(value) || TYPE_OF_SECRET.test(value)) return false;
  // A constant for a header, as in `X_S3_TOKEN = "x-s3-token"`.
  if (/^x-/i.test(value) && value.toUpperCase().replaceAll('-', '_') === name) return false;
  // Longer than any count or 64-bit id.
  if (/^\d{24}\d*$/.test(value)) return true;
  if (certainty === 'possible') return looksRandom(value) || SHORT_KEY.test(value);
  if (certainty === 'likely') return looksRandom(value) || looksMadeUp(value) || isEncodedLogin(value);
  return !namesASecret(value, name) && !isMessage(value);
}

export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER.test(value);
}

/** As a generated key does: long, and not made of words. */
export function looksRandom(value: string): boolean {
  if (value.length < 16 || !/^[\w+/=.~:|%!@#$^&*-]+$/.test(value)) return false;
  if (DOTTED_NAME.test(value)) return false;
  const sample = value.slice(0, 200);
  if (/^[\da-f-]+$/i.test(sample)) return /\d/.test(sample) && /[a-f]/i.test(sample);
  if (
    sample.length >= 24 &&
    (sample.match(/\d/g)?.length ?? 0) >= 6 &&
    /^[A-Za-z\d+=]*[A-Za-z][A-Za-z\d+=]*$/.test(sample)
  )
    return true;
  const words = (sample.match(/[A-Z][a-z]{2,}|[a-z]{3,}|[A-Z]{3,}(?![a-z])/g) ?? []).filter(isPronounceable);
  const share = words.join('').length / sample.replace(/[_./:-]/g, '').length;
  return /[A-Za-z]/.test(sample) && share < (/\d/.test(sample) ? 0.65 : 0.45);
}

/** Random letters of both cases and digits, which hashes and most ids are not. */
export function looksGenerated(value: string): boolean {
  return [/[a-z]/g, /[A-Z]/g, /\d/g].every((kind) => (value.match(kind)?.length ?? 0) > 1) && looksRandom(value);
}

/** Random, and none of what else looks so: a path, a placeholder, or a name with a number or a hash in it. */
export function looksIssued(value: string): boolean {
  const isName = NAME_OR_NUMBER.test(value) || !/\d|[a-z][A-Z]/.test(value);
  return (
    !isName &&
    /[A-Za-z\d]{8}/.test(value) &&
    !TYPE_OF_SECRET.test(value) &&
    looksRandom(value) &&
    !isPlaceholder(value) &&
    !isLocation(value)
  );
}

export function isUuid(value: string): boolean {
  return /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i.test(value);
}

function isPronounceable(word: string): boolean {
  return /[aeiouy]/i.test(word) && !/[^aeiouy]{5}|q[^ul]|[jvxz][^aeiouypct]/i.test(word);
}

/** As a password that a person chose does: one word, of letters and either digits or symbols. */
export function looksMadeUp(value: string): boolean {
  if (!/^[^\s\\]{6,}$/.test(value) || !/[A-Za-z]/.test(value) || COLOUR.test(value)) return false;
  if (/[A-Za-z]\W?[@#$!&^]+[A-Za-z]/.test(value)) return true;
  return /\d/.test(value) && !/[()[\]{}<>]/.test(value) && !TECHNICAL_TERM.test(value);
}

/** "user:password" in base64, as in Docker's configuration. */
function isEncodedLogin(value: string): boolean {
  return /^[A-Za-z\d+/]{6,256}={0,2}$/.test(value) && /^[\w.@-]+:[!-~]+$/.test(Buffer.from(value, 'base64').toString());
}

/** One key in 64 starts with a slash. */
function isLocation(value: string): boolean {
  return LOCATION.test(value) && !(/^\/[\w+/=]+$/.test(value) && /[A-Z]/.test(value) && looksRandom(value));
}

/** A constant that holds the name of a field, a header or a variable, as in `ACCESS_TOKEN = "access_token"`. */
function namesASecret(value: string, name: string): boolean {
  const [valueWords, nameWords] = [wordsOf(value.slice(0, 200)), wordsOf(name)];
  if (
    nameWords.includes('_') &&
    valueWords.replaceAll('_', '').endsWith(nameWords.replaceAll('_', '')) &&
    !/^(?:my|super|test|some)_/.test(valueWords)
  )
    return true;
  if (/^[a-z.-]*\.password$/.test(value) || /^aws_(?:secret_)?access_key(?:_id)?$/.test(valueWords)) return true;
  if (!/^[A-Za-z_$][A-Za-z_.:-]*$|^--[a-z-]+$/.test(value)) return false;
  // On their own, "password" and "secret" are also the most common weak passwords.
  if (!valueWords.includes('_')) return /^[A-Z]/.test(value) && (valueWords === nameWords || ACTION.test(value));
  if (nameWords.endsWith(valueWords) || /^(?:x|your)_/.test(valueWords)) return true;
  return isUpperCaseName(value) && !/^(?:MY|SUPER|TOP)_/.test(value) && certaintyOf(value) !== undefined;
}

/** Such as "Enter your password". */
function isMessage(value: string): boolean {
  if (/: +$/.test(value.slice(-20))) return true;
  return (
    value.includes(' ') &&
    MENTION.test(value) &&
    /^\p{Lu}\p{Ll}* |^\p{Lu}+ \p{Ll}|[.:?] ?$/u.test(value) &&
    !/\d\S*$/.test(value)
  );
}
