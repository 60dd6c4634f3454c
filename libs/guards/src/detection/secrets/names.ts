import { LRUCache } from 'lru-cache';
import { regex } from '../rule.js';

/** Every name that can label a secret holds one of these. */
export const KEYWORD =
  /pas[sw]|pss?w|pw|secret|token|key|cred|auth|bearer|sig|(?<![a-z])pat\b|[._]login\b|contrase|kennwort|senha|psk|_salt|(?:пароль|密码|密钥|パスワード|비밀번호)(?=[\\"'*]{0,3} ?[:：=]|$)/i;
/** Words that belong to a name although a space follows them, as in "API key". */
export const LEADING_WORDS =
  /(?:(?:api|secret|access|private|auth(?:entication)?|activation|bearer|refresh|session|license|bot|encryption|recovery|mot de) ){0,2}/;

/**
 * How sure a name makes it that its value is a secret. The less sure, the more the value must look like one:
 * anything goes under `password`, while `token` is also a word in a parser, and `cache_key` could be anything.
 */
export type Certainty = 'certain' | 'likely' | 'possible';

/** Words at the end that don't change what is named, as in `SECRET_KEY_BASE` and `password_confirmation`. */
const QUALIFIERS = regex('')`(?:_(?:
  \d+|v\d|value|val|str|string|text|plain|plaintext|raw|b64|base|base64|hex|pem|data|hash|enc|encrypted|secure
  |prod|production|dev|test|staging|live|old|new|confirm|confirmation|again|primary|secondary|admin|root
))+$`;
const PASSWORD =
  /(?:pa?s+_?w(?:o?r)?d|pass_?(?:wort|phrase|code)|contrasena|kennwort|senha|secrete?)s?$|requirepass$|masterauth$|sshpass$|(?:^|_)psk$|^mot_de_passe$/;
const SHORT_PASSWORD = regex('')`
  (?:db|database|sql|pg|postgres|mongo|redis|smtp|mail|ftp|ssh|ldap|proxy|admin|root|user|auth|login|key|store|mq|wifi|bind)_?(?:pass|pwd|pw)$
  |_pwd$|userpwd$`;
const KEY = regex('')`(?:
  api|secret|private|priv|(?:^|_)(?:access|auth(?:entication)?|activation|encryption|signing|master|license|licence|account|app|client|subscription|unseal|recovery)
)_?keys?$|^(?:(?:secure_)?auth|logged_in|nonce)_(?:key|salt)$`;
const TOKEN = regex('')`(?:
  access|refresh|auth|api|session|security|bearer|bot|github|gitlab|slack|npm|private|secret|personal|vault|(?:^|_)id
)_?token$`;
const PERHAPS =
  /(?:^|_)(?:pass|pwd|pw|auth|authentication|bearer|credentials?|creds)$|token$|(?:auth|api|access)_tokens$/;

/** A flag or a relation, as in `hasPassword` and `forgot_password`. */
const ABOUT_A_SECRET =
  /(?:^|_)(?:is|has|use|show|hide|need|needs|require|requires|no|allow|ask|forgot|invalid|missing|wrong|bad|err|error|existing|pull)_(?:[a-z]+_)?[a-z]+$/;
const PUBLIC = regex('')`(?:^|_)(?:
  page|next|prev|previous|continuation|pagination|cursor|sync|cancel|cancellation|idempotency|request
  |public|pub|publishable|site|foreign|cache|sort|partition|row|object|s3|routing|map|issue|project|gpg|host
)_?(?:key|token)s?$`;
/** Says something about a secret, or where to find it. */
const DESCRIPTIVE = regex('')`(?:^|_)(?:
  ids?|names?|type|kind|urls?|uri|endpoint|host|port|file|filename|path|dir|ref|arn|env|var|header|field|param|prefix
  |length|len|size|bits|count|min|max|limit|ttl|timeout|expiry|expires|at|time|date|version|format|pattern|regex|re
  |algorithm|alg|method|mode|policy|provider|label|title|description|message|msg|prompt|hint|placeholder|required|enabled
  |user|username|fingerprint|sha\d*|oid|usage|chars|alphabet|properties|items|in|source|scope|status
)$`;

const judged = new LRUCache<string, { certainty: Certainty | undefined }>({ max: 2000 });

/** `dbPassword`, `DB-PASSWORD` and `db password` all give `db_password`. */
export function wordsOf(name: string): string {
  return name
    .replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{2})(?=\d$)/g, '_')
    .toLowerCase()
    .replaceAll('ñ', 'n')
    .replace(/[^a-z\d]+/g, '_')
    .replace(/^_|_$/g, '');
}

export function isDescriptive(name: string): boolean {
  return DESCRIPTIVE.test(wordsOf(name));
}

/** Names a key or a token that is not secret. */
export function isPublic(name: string): boolean {
  return PUBLIC.test(wordsOf(name));
}

/** Such as an environment variable's. */
export function isUpperCaseName(name: string): boolean {
  return /^[A-Z_][A-Z\d_]+$/.test(name);
}

/** Undefined for a name that doesn't label a secret. */
export function certaintyOf(name: string): Certainty | undefined {
  if (name.length > 200 || !KEYWORD.test(name)) return undefined;
  let known = judged.get(name);
  if (!known) {
    known = { certainty: judge(name) };
    judged.set(name, known);
  }
  return known.certainty;
}

function judge(name: string): Certainty | undefined {
  // The checks that tell a sentence from a value know only English.
  if (/[\u0400-\ud7af]$/.test(name)) return 'likely';
  const words = wordsOf(name).replace(QUALIFIERS, '');
  if (PUBLIC.test(words) || DESCRIPTIVE.test(words)) return undefined;
  if ([PASSWORD, SHORT_PASSWORD, KEY, TOKEN].some((pattern) => pattern.test(words))) {
    return ABOUT_A_SECRET.test(words) || words.endsWith('secrets') ? 'likely' : 'certain';
  }
  if (isUpperCaseName(name) && /_(?:pass|pw)$/.test(words)) return 'certain';
  if (PERHAPS.test(words) || /(?:^|_)(?:password|passwd|secret|api_?key|bearer)_/.test(words)) return 'likely';
  return /[a-z_]key$|(?:^|_)pat$|_(?:salt|login)$|(?:^|_)token_|(?:amz|oauth)_signature$/.test(words)
    ? 'possible'
    : undefined;
}
