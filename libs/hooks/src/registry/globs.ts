import type { InvocationContext } from '../events/views.js';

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

/** The names that a hook's `agents` is matched against, so that an agent can't shed a hook by delegating. */
export function agentNamesOf({ agent, ancestors }: Pick<InvocationContext, 'agent' | 'ancestors'>): string[] {
  return ancestors ? [agent, ...ancestors.map((ancestor) => ancestor.agent)] : [agent];
}

function withoutMiddle(name: string): string {
  return name.length > LONGEST_NAME ? name.slice(0, LONGEST_NAME / 2) + name.slice(-LONGEST_NAME / 2) : name;
}
