import { type Fields, isPlainObject } from '../data/value.js';
import { isSet } from '../decide.js';
import { EVENTS_BY_NAME } from '../events/table.js';
import type { ArrowForm } from './arrow-form.js';
import type { HookSpec } from './spec.js';

/** A hook refuses by setting `cancel`. One that tries to refuse by what it returns must fail, or the call would run. */

const VERDICT_KEY =
  /^(?:is|should)?_?(?:cancel|den[iy]|block|allow|approve|reject|refuse|veto|abort|permi|proceed|pass(?:ed)?$|decision|verdict|action$|behaviou?r$|effect$|continue$|tripwire)/i;
const PASS_KEY = /^(?:is)?_?(?:ok|safe|valid|clean)$/i;
const VERDICT_WORD = /^(?:cancel(?:l?ed)?|deny|denied|block(?:ed)?|reject(?:ed)?|refused?|veto|abort|stop|forbidden)$/i;

interface Ended {
  readonly returned: unknown;
  readonly form: ArrowForm | undefined;
  readonly changes: Fields;
  /** Whether the returned value is the event or one of its fields, as `Object.assign` and an assignment give. */
  readonly isOfEvent: boolean;
}

/** What is wrong with the value that a hook returned, or nothing if it can't have been meant as a verdict. */
export function returnedVerdict(spec: HookSpec, ended: Ended): string | undefined {
  if (!isVerdict(spec, ended)) return undefined;
  const { writes } = EVENTS_BY_NAME[spec.event];
  const toRewrite = writes.text && spec.kind === 'callback' ? 'To rewrite, set event.text. ' : '';
  const advice = writes.cancel ? `${toRewrite}To refuse, set event.cancel` : 'Write to the event';
  return `it returned ${describe(ended.returned)}, but what a hook returns is not read. ${advice}, and return nothing`;
}

function isVerdict({ kind, event }: HookSpec, { returned, form, changes, isOfEvent }: Ended): boolean {
  if (kind === 'observer' || isOfEvent || isSet(changes.cancel)) return false;
  if (form === 'assignment' || form === (returned ? 'or' : 'and')) return false;
  if (kind === 'guard') return true;

  // Callbacks often end in a call whose result means nothing, such as `push`, so only some values count.
  if (returned instanceof Error || (typeof returned === 'string' && VERDICT_WORD.test(returned))) return true;
  if (isPlainObject(returned) && Object.keys(returned).some((key) => VERDICT_KEY.test(key))) return true;
  const { phase } = EVENTS_BY_NAME[event];
  if (phase !== 'before' && phase !== 'stream') return false;
  if (returned === false) return true;
  if (isPlainObject(returned) && Object.keys(returned).some((key) => PASS_KEY.test(key) && returned[key] === false))
    return true;
  if (phase === 'stream' && typeof returned === 'string') return !('text' in changes);
  return Object.keys(changes).length === 0 && (returned === true || typeof returned === 'string');
}

/** Never the value of a text or an object, which may be content. */
function describe(returned: unknown): string {
  if (typeof returned === 'boolean') return String(returned);
  if (Array.isArray(returned)) return 'a list';
  return typeof returned === 'object' ? 'an object' : `a ${typeof returned}`;
}
