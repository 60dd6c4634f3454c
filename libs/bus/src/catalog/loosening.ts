import { type HookSpec, matches } from 'hookbus/internal/contract';
import { isPositional } from '../wire/manifest.js';

/** Whether one release enforces less than another. Where that can't be told, it counts as less. */

const STRENGTH = { observer: 0, callback: 1, guard: 2 };
const STREAMED = new Set(['AfterModelCall', 'AfterToolCall']);
/** Past this many alternatives, a glob counts as kept only if it is written the same. */
const MAX_ALTERNATIVES = 256;

/** Each way in which `next` enforces less than `current`, as a phrase such as "drops the hook no-drop". */
export function loosenings(current: readonly HookSpec[], next: readonly HookSpec[]): string[] {
  const unclaimed = new Set(next.filter(isPositional));
  const found = asIfMovedToStream(current, next).flatMap((spec) => {
    if (spec.shadow) return [];
    const namesakes = next.filter(({ name }) => name === spec.name);
    const successor = namesakes.find(({ event }) => event === spec.event);
    if (isPositional(spec)) {
      // A new hook in front of unnamed ones renames them, so any unnamed hook that is as strict will do, once.
      const match = [...unclaimed].find((other) => other.event === spec.event && !weakening(spec, other));
      if (match && unclaimed.delete(match)) return [];
    }
    if (!successor) return namesakes.length > 0 ? `takes ${spec.name} off ${spec.event}` : dropping(spec);
    return weakening(spec, successor) ?? (isPositional(spec) ? dropping(spec) : []);
  });
  return [...new Set(found)];
}

/** A callback that held the reply in order to rewrite it may let it stream, if its service now rewrites the stream. */
function asIfMovedToStream(current: readonly HookSpec[], next: readonly HookSpec[]): readonly HookSpec[] {
  const rewritesStream = ({ event, kind }: HookSpec) => event === 'ModelText' && kind === 'callback';
  if (current.some(rewritesStream)) return current;
  return current.map((spec) => {
    const streaming = { ...spec, holdStream: false };
    const isReplaced = next.some((other) => rewritesStream(other) && !weakening(streaming, other));
    return spec.event === 'AfterModelCall' && isReplaced ? streaming : spec;
  });
}

function dropping({ name }: HookSpec): string {
  return `drops the hook ${name}`;
}

function weakening(before: HookSpec, after: HookSpec): string | undefined {
  const { name } = before;
  if (after.shadow) return `shadows ${name}`;
  if (STRENGTH[after.kind] < STRENGTH[before.kind])
    return `turns ${name} into ${after.kind === 'observer' ? 'an observer' : 'a callback'}`;
  if (!covers(after.tools, before.tools)) return `narrows the tools of ${name}`;
  if (!covers(after.agents, before.agents)) return `narrows the agents of ${name}`;
  if (before.onFailure === 'abort' && after.onFailure === 'continue') return `lets ${name} fail open`;
  if (STREAMED.has(before.event) && before.kind !== 'observer' && before.holdStream && !after.holdStream)
    return `lets text stream past ${name}`;
  return undefined;
}

/** Whether `wide` matches every name that `narrow` does. No globs means every name. */
function covers(wide: readonly string[] | undefined, narrow: readonly string[] = ['*']): boolean {
  if (!wide) return true;
  // A glob is matched as if it were a name, and then only a "*" may stand for its "*".
  const withoutSingles = wide.filter((glob) => !glob.includes('?'));
  const isMatched = (glob: string) =>
    wide.includes(glob) || matches(glob.includes('*') ? withoutSingles : wide, [glob]);
  return narrow.every((glob) => wide.includes(glob) || alternativesOf(glob)?.every(isMatched));
}

/** `a{b,c}` as `ab` and `ac`. */
function alternativesOf(glob: string): string[] | undefined {
  let alternatives = [''];
  for (const part of glob.split(/[{}]/)) {
    alternatives = alternatives.flatMap((start) => part.split(',').map((choice) => start + choice));
    if (alternatives.length > MAX_ALTERNATIVES) return undefined;
  }
  return alternatives;
}
