import type { Fields } from '../data/value.js';
import type { InvocationContext } from '../events/views.js';
import type { Hook } from '../hook.js';

/** An invocation of our own loop, which lets nobody edit its values in place. */
export interface OwnInvocation {
  readonly context: InvocationContext;
  /** Stays the same for as long as the agent lives. */
  readonly conversation: object;
  /** Whether the hooks are sure to be told this very context, and will first have to wait for the bus. */
  readonly canStartEarly: boolean;
}

export interface BuiltIn {
  /** Our own loop calls it before it opens the hooks, and calls what it returns once the invocation is over. */
  readonly prepare?: (invocation: OwnInvocation) => () => Promise<void>;
  /** Whether a callback would do nothing with this event. It is then not called, and leaves no decision or span. */
  readonly isIdle?: (fields: never, context: InvocationContext) => boolean;
}

/** The fields that a built-in is handed as they are, and whose new values are taken as they are. */
export const UNCOPIED_FIELDS: ReadonlySet<string> = new Set(['history', 'message', 'conversationState', 'context']);

const builtIns = new WeakMap<object, BuiltIn>();

/**
 * Spares one of our own hook functions the cost of a draft, which grows with the conversation. It must never edit the
 * `UNCOPIED_FIELDS` in place, nor let other code get at them. The chain checks what it writes, as for any hook.
 */
export function builtIn<Run extends (event: never) => unknown>(run: Run, traits: BuiltIn = {}): Run {
  builtIns.set(run, traits);
  return run;
}

export function isIdle(
  hook: Hook & { readonly builtIn?: BuiltIn | undefined },
  fields: Readonly<Fields>,
  context: InvocationContext,
): boolean {
  return hook.builtIn?.isIdle?.(fields as never, context) ?? false;
}

export function traitsOf(run: object): BuiltIn | undefined {
  return builtIns.get(run);
}
