import type { KeyMeaning, ReadKey } from '../json.js';
import type { DetectionOptions, Kind } from '../options.js';
import type { Rule } from '../rule.js';
import { EMAIL } from './email.js';
import { IP } from './ip.js';
import { CARD, IBAN, SSN } from './numbers.js';
import { looksLikePhoneNumber, phoneRules } from './phone.js';

export { userRules } from './user-patterns.js';

const PHONE_KEY =
  /(?:^|[^a-z])(?:(?:tele|cell|mobile|home|work)?phone|tel|mobile|cell|fax|msisdn)(?:_?(?:number|num|no))?s?(?:_?\d)?$/;
const SSN_KEY = /(?:^|[^a-z])(?:ssn|social_?security)(?:_?(?:number|num|no))?s?$/;
const PHONE_VALUE: KeyMeaning = { label: 'PHONE', covers: looksLikePhoneNumber };
const SSN_VALUE: KeyMeaning = { label: 'SSN', covers: (value) => /^\d{2,3}[ .-]?\d\d[ .-]?\d{4}$/.test(value) };

/** Where two rules find a value at the same place, the earlier one names it. */
export function builtInRules({ detect, regions }: DetectionOptions): Rule[] {
  const rules: Record<Kind, Rule[]> = {
    secret: [],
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
    const words = key.replace(/(?<=[a-z])(?=[A-Z])|[ -]/g, '_').toLowerCase();
    if (detect.includes('ssn') && SSN_KEY.test(words)) return SSN_VALUE;
    if (detect.includes('phone') && PHONE_KEY.test(words)) return PHONE_VALUE;
    return /(?:^|_)(?:ids?|at|time|date|price|count)$/.test(words) ? undefined : outer;
  };
}
