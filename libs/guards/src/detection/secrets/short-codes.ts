import { type Rule, regex, valueSpanOf } from '../rule.js';
import { wordsOf } from './names.js';

/** A few digits that only their name gives away: a card's security code, or a code for one login. */

const CARD_CODE = /cv[vc]2?(?:[ _-]?(?:code|number))?|(?:card[ _-]?)?security[ _-]?code/;
const LOGIN_CODE = /t?otp(?:[ _-]?code)?|(?:2fa|mfa|sms|verification|one[ _-]?time)[ _-]?code/;
const CODE_KEY = regex('')`(?:^|_)(?:${CARD_CODE}|${LOGIN_CODE})$`;

export const SHORT_CODE: Rule = {
  label: 'SECRET',
  hint: /(?:cv[vc]|otp|code).{1,20}\d{3}/i,
  pattern: regex('gi')`
    \b(?:(?<ofCard>${CARD_CODE})|${LOGIN_CODE})
    (?:[\\"'*]{0,3} ?[:=][* ]{0,4}|(?: is| was):? | )(?:\\?["']|\*\*)?(?<value>\d{3,8})(?!\w|[.,/-]\d)`,
  read(match) {
    const { ofCard, value = '' } = match.groups ?? {};
    return ofCard || value.length > 3 ? [valueSpanOf(match)] : [];
  },
};

/** Whether this key of a JSON object names such a code. */
export function isShortCodeKey(key: string): boolean {
  return CODE_KEY.test(wordsOf(key).replace(/_2$/, '2'));
}
