import { type Rule, regex } from '../rule.js';
import { readQuoted } from './read-value.js';
import { PASSWORD_LABEL } from './values.js';

const ARGUMENT = /(?:\\?"[^"\n]{0,256}"|'[^'\n]{0,256}'|[\w$.]{1,60}|\{[^{}\n]{0,200}\}), ?/;
const CALLS = /auth|credential|connect|DirectoryEntry|PDO|login|jwt|crypt|hash|Hmac|fill|type|SecureString/i;

/** Well-known functions that take a secret by position, each with the number of arguments before it. */
const POSITIONS: readonly [call: RegExp, skipped: number][] = [
  [/\b(?:bcrypt\.hash(?:Sync)?|crypt|password_hash|generate_password_hash|hashpw)/, 0],
  [/\bauth ?= ?|(?:[Bb]asic|[Dd]igest)_?[Aa]uth|(?:Network|Password|Plain)Credentials?/, 1],
  [/\.login|\bjwt\.(?:sign|verify)|\bcreateHmac/, 1],
  [/\.getConnection|\bDirectoryEntry|\bmysqli?_connect|\bnew (?:mysqli|PDO)/, 2],
];

/** Secrets that code passes as a literal with no name of its own. */
export const CALL_ARGUMENTS: Rule = {
  label: 'SECRET',
  hint: CALLS,
  pattern: regex('g')`
    ${POSITIONS.map(([call, skipped]) => regex('')`${call}\(${ARGUMENT}{${String(skipped)}}`.source).join('|')}
    |\.(?:fill|type)\(["'][^\n,]{0,40}[Pp]assword[^\n,]{0,8}["'], ?
    |ConvertTo-SecureString (?:-(?:String|AsPlainText|Force) ){0,3}`,
  read: (_match, cursor) => readQuoted(cursor, PASSWORD_LABEL) ?? [],
};
