import { EVENTS_BY_NAME, type EventName } from '../events/table.js';
import type { HookSpec } from '../registry/spec.js';

interface Placed {
  readonly spec: HookSpec;
  readonly remote: boolean;
}

/** The hooks of one event, each kind in running order. */
export interface Lineup<H> {
  readonly callback: H[];
  readonly guard: H[];
  readonly observer: H[];
}

/**
 * Lower priority first, then local before remote, then by service name, then as registered.
 * After events run exactly backwards. Nothing depends on which process started first.
 */
export function lineUp<H extends Placed>(hooks: readonly H[]): Map<EventName, Lineup<H>> {
  const lineups = new Map<EventName, Lineup<H>>();
  for (const hook of hooks.toSorted(byChainOrder)) {
    const { event, kind } = hook.spec;
    const lineup = lineups.get(event) ?? { callback: [], guard: [], observer: [] };
    lineups.set(event, lineup);
    lineup[kind].push(hook);
  }
  for (const [event, { callback, guard }] of lineups) {
    if (EVENTS_BY_NAME[event].phase !== 'after') continue;
    callback.reverse();
    guard.reverse();
  }
  return lineups;
}

function byChainOrder(a: Placed, b: Placed): number {
  return (
    compare(a.spec.priority, b.spec.priority) || compare(a.remote, b.remote) || compare(a.spec.service, b.spec.service)
  );
}

function compare<T>(a: T, b: T): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

const AS_PATTERN: Record<string, string> = { '*': '.*', '?': '.', '{': '(?:', ',': '|', '}': ')' };
const patterns = new WeakMap<readonly string[], RegExp>();
const exactPatterns = new WeakMap<readonly string[], RegExp>();
/** Four times what a tool's name can have. A model can invent a longer one, on which several `*` would take minutes. */
const LONGEST_NAME = 256;

/**
 * Whether any of the names fits any of the globs, which the spec's schema has checked. No globs means no restriction.
 * Letter case is ignored, so that a slip in it can't keep a guard from binding.
 */
export function matches(globs: readonly string[] | undefined, names: readonly string[], exactCase = false): boolean {
  if (!globs) return true;
  const known = exactCase ? exactPatterns : patterns;
  let pattern = known.get(globs);
  if (!pattern) {
    const source = globs.join('|').replace(/[*?{,}]/g, (symbol) => AS_PATTERN[symbol] as string);
    pattern = new RegExp(`^(?:${source})$`, exactCase ? 's' : 'si');
    known.set(globs, pattern);
  }
  for (const name of names) if (pattern.test(withoutMiddle(name))) return true;
  return false;
}

function withoutMiddle(name: string): string {
  return name.length > LONGEST_NAME ? name.slice(0, LONGEST_NAME / 2) + name.slice(-LONGEST_NAME / 2) : name;
}
