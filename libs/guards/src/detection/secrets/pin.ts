import { type Rule, regex, valueSpanOf } from '../rule.js';
import { wordsOf } from './names.js';

/** What has a PIN. In any other compound, such as `LED_PIN`, a pin is part of a circuit. */
const OWNER = /card|debit|credit|atm|bank|sim|user|account|login|security|admin|unlock|wallet|voicemail|door/;
const PIN_KEY = regex('')`^(?:${OWNER}_?)?pin(?:_?(?:code|number))?$`;
const HARDWARE_OR_VERSION = /(?:gpio|led|i\/?o|put|analog|digital|version|release|build)[ .]$/i;
const POSSESSIVE = /\b(?:my|your|his|her|our|their|new) $/i;

/** A chip has fewer pins than four digits count, and a version or a date goes on after its first number. */
export const PIN: Rule = {
  label: 'SECRET',
  hint: /pin.{1,100}\d{4}/i,
  pattern: regex('gi')`
    \b(?=${OWNER}|pin)(?<!-)(?<=(?<before>[^]{0,8}))(?<owner>${OWNER}[ _.-]?)?(?<name>pin(?:[ _-]?(?:code|number))?)
    (?<link>[\\"'*]{0,3} ?[:=][* ]{0,4}|(?: (?:for|of|on)(?: [\w'’]{1,16}){1,3})?(?: (?:is|was|to)(?: now)?:?|:) |[ >])
    (?<quote>\\?["'${'`'}]|\*\*)?(?<value>\d{4,8})(?!\w|[.,/-]\d)`,
  read(match) {
    const { before = '', owner, name = '', link = '', quote } = match.groups ?? {};
    if (HARDWARE_OR_VERSION.test(before)) return [];
    if (owner || /code/i.test(name) || POSSESSIVE.test(before)) return [valueSpanOf(match)];
    const isAcronym = name.startsWith('PIN');
    // Code assigns a pin's number or its bit without quotes, and "pin to 2024" is an order.
    const isPin = link.includes('=')
      ? quote || /[?&]$/.test(before) || (isAcronym && link === '=')
      : /:|\b(?:is|was)\b/.test(link) || (isAcronym && !before.endsWith('define '));
    return isPin ? [valueSpanOf(match)] : [];
  },
};

/** Whether this key of a JSON object names a PIN. */
export function isPinKey(key: string): boolean {
  return PIN_KEY.test(wordsOf(key));
}
