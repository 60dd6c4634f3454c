import { type EventType, HISTORY_FIELDS } from './event-type.js';

/** Which fields a hook may write, and what to tell one that got a name wrong. */

export type HookKind = 'callback' | 'guard' | 'observer';

const SHARED_FIELDS = ['type', 'id', 'stepId', 'context', 'signal', 'shadow'];

/** Names from other hook systems, and likely guesses, in lower case without underscores. */
const ALIASES = new Map([
  ['toolname', 'toolUse.name'],
  ['tool', 'toolUse.name'],
  ['input', 'toolUse.input'],
  ['toolinput', 'toolUse.input'],
  ['tools', 'toolSpecs'],
  ['toolresult', 'result'],
  ['delta', 'text'],
  ['chunk', 'text'],
  ['content', 'text'],
  ['isfinal', 'final'],
  ['done', 'final'],
  ['last', 'final'],
  ['stopdata', 'stopResponse'],
  ['exception', 'error'],
  ['agent', 'context.agent'],
  ['attributes', 'context.attributes'],
  ['identity', 'context.identity'],
  ['sessionid', 'context.sessionId'],
]);

/** Guesses at where a refusal or its reason is kept, in the same spelling. */
const ABOUT_REFUSAL = /cancel|^(?:is|was)?(?:den[iy]|block(?!s$)|reject|refus|veto|allow|approved)|^reason$/;

/** What other libraries call the parts of a tool call. A guard that read one would find nothing to object to. */
export const TOOL_USE_ALIASES = {
  args: 'input',
  arguments: 'input',
  parameters: 'input',
  params: 'input',
  toolName: 'name',
};

export const TOOL_USE_MISTAKES: PropertyDescriptorMap = Object.fromEntries(
  Object.entries(TOOL_USE_ALIASES).map(([mistake, meant]) => {
    const refuse = () => {
      throw new TypeError(`toolUse has no field "${mistake}". Use toolUse.${meant}`);
    };
    return [mistake, { get: refuse, set: refuse }];
  }),
);

interface Writer {
  readonly kind: HookKind;
  readonly history: boolean;
}

export function hasField(type: EventType, field: string): boolean {
  return Object.hasOwn(type.writes, field) || Object.hasOwn(type.reads, field) || SHARED_FIELDS.includes(field);
}

function mayWrite(type: EventType, { kind, history }: Writer, field: string): boolean {
  if (kind === 'observer') return false;
  if (kind === 'guard') return field === 'cancel' || (type.guardsWrite?.includes(field) ?? false);
  return Object.hasOwn(type.writes, field) && (history || !HISTORY_FIELDS.includes(field));
}

/** Why this hook may not write `field`, or nothing if it may. */
export function whyNotWritable(type: EventType, writer: Writer, field: string): string | undefined {
  if (mayWrite(type, writer, field)) return undefined;
  const writable = Object.keys(type.writes).filter((known) => mayWrite(type, writer, known));
  if (!hasField(type, field)) {
    return (
      misspelling(type, field) ??
      `${type.name} has no field "${field}". It can write ${writable.join(', ') || 'nothing'}`
    );
  }
  if (writer.kind === 'observer') return `an observer can't write ${field}, or anything else. Use addCallback`;
  if (!Object.hasOwn(type.writes, field)) return `${field} is read-only on ${type.name}`;
  if (writer.kind === 'guard')
    return `a guard can only set ${writable.join(' and ')}. To change ${field}, use addCallback`;
  return needsHistory(field);
}

export function needsHistory(field: string): string {
  return `${field} is only for hooks that are added with { history: true }`;
}

/** A correction, if `field` is plainly meant to be one that the event has. */
export function misspelling(type: EventType, field: string): string | undefined {
  const plain = field.replaceAll('_', '').toLowerCase();
  const fields = [...Object.keys(type.writes), ...Object.keys(type.reads), ...SHARED_FIELDS];
  const meant = fields.find((known) => known.toLowerCase() === plain) ?? ALIASES.get(plain);
  const exists = meant !== undefined && fields.includes(meant.split('.')[0] as string);
  const advice = exists ? `Use ${meant}` : ABOUT_REFUSAL.test(plain) ? whereRefusalsAre(type) : undefined;
  return advice && `${type.name} has no field "${field}". ${advice}`;
}

function whereRefusalsAre(type: EventType): string {
  const passOn = 'To pass on more about a refusal, such as its reason to an After event, a callback can write notes';
  return type.writes.cancel
    ? `Use cancel, which is true or the reason. ${passOn}`
    : `It has no cancel either. ${passOn} or invocationState`;
}
