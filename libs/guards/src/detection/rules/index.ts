import type { KeyMeaning, ReadKey } from '../json.js';
import type { DetectionOptions, Kind } from '../options.js';
import type { Rule } from '../rule.js';
import { CALL_ARGUMENTS } from '../secrets/calls.js';
import { REVERSED_COMPARISON } from '../secrets/comparison.js';
import { CREDENTIALS } from '../secrets/credentials.js';
import { FORMATS } from '../secrets/formats.js';
import { LABELLED } from '../secrets/labelled.js';
import { certaintyOf, isDescriptive, wordsOf } from '../secrets/names.js';
import { isPinKey, PIN } from '../secrets/pin.js';
import { PRIVATE_KEYS } from '../secrets/private-key.js';
import { RANDOM_WORDS } from '../secrets/random-words.js';
import { isShortCodeKey, SHORT_CODE } from '../secrets/short-codes.js';
import { TABLES } from '../secrets/tables.js';
import { TOKENS } from '../secrets/tokens.js';
import { isSecret } from '../secrets/values.js';
import { CARD } from './card.js';
import { EMAIL } from './email.js';
import { IP } from './ip.js';
import { IBAN, SSN } from './numbers.js';
import { looksLikePhoneNumber, phoneRules } from './phone.js';

export { userRules } from './user-patterns.js';

const PHONE_KEY =
  /(?:^|[^a-z])(?:(?:tele|cell|mobile|home|work)?phone|tel|mobile|cell|fax|msisdn)(?:_?(?:number|num|no))?s?(?:_?\d)?$/;
const SSN_KEY = /(?:^|[^a-z])(?:ssn|social_?security)(?:_?(?:number|num|no))?s?$/;
const PHONE_VALUE: KeyMeaning = { label: 'PHONE', covers: looksLikePhoneNumber, coversNested: true };
const PIN_VALUE: KeyMeaning = { label: 'SECRET', covers: (value) => /^\d{4,8}$/.test(value) };
const SHORT_CODE_VALUE: KeyMeaning = { label: 'SECRET', covers: (value) => /^\d{3,8}$/.test(value) };
const SSN_VALUE: KeyMeaning = { label: 'SSN', covers: (value) => /^\d{2,3}[ .-]?\d\d[ .-]?\d{4}$/.test(value) };

/** Where two rules find a value at the same place, the earlier one names it. */
export function builtInRules({ detect, regions }: DetectionOptions): Rule[] {
  const rules: Record<Kind, Rule[]> = {
    secret: [
      ...PRIVATE_KEYS,
      ...TOKENS,
      ...RANDOM_WORDS,
      LABELLED,
      PIN,
      SHORT_CODE,
      ...CREDENTIALS,
      CALL_ARGUMENTS,
      REVERSED_COMPARISON,
      ...FORMATS,
      ...TABLES,
    ],
    email: [EMAIL],
    card: [CARD],
    iban: [IBAN],
    ssn: SSN,
    phone: phoneRules(regions),
    ip: IP,
  };
  return Object.entries(rules).flatMap(([kind, ofKind]) => (detect.includes(kind as Kind) ? ofKind : []));
}

/** A JSON key can give away a value that has no shape of its own, such as a phone number without punctuation. */
export function keyReader({ detect }: DetectionOptions): ReadKey {
  return (key, outer) => {
    const words = wordsOf(key);
    if (detect.includes('ssn') && SSN_KEY.test(words)) return SSN_VALUE;
    if (detect.includes('phone') && PHONE_KEY.test(words)) return PHONE_VALUE;
    const secret = detect.includes('secret') ? secretUnder(key) : undefined;
    // In `{ password: { type: 'string', minLength: 8 } }`, nothing is a password.
    return secret ?? (outer?.coversNested && !isDescriptive(key) ? outer : undefined);
  };
}

function secretUnder(name: string): KeyMeaning | undefined {
  if (/(?:^|[_-])(?:authorization|cookie)$/i.test(name)) {
    return {
      label: 'SECRET',
      covers: (value) => /[ =\d]/.test(value) && isSecret(value, { name, certainty: 'certain' }),
    };
  }
  if (isPinKey(name)) return PIN_VALUE;
  if (isShortCodeKey(name)) return SHORT_CODE_VALUE;
  const certainty = certaintyOf(name);
  return (
    certainty && {
      label: 'SECRET',
      covers: (value) => isSecret(value, { name, certainty }),
      coversNested: certainty === 'certain',
    }
  );
}
