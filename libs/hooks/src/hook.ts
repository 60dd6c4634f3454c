import type { Fields } from './data/value.js';
import type { Failure } from './errors.js';
import type { Decision } from './events/decision.js';
import type { InterruptRequest } from './events/results.js';
import type { InvocationContext } from './events/views.js';
import type { Halt } from './halt.js';
import type { HookSpec } from './registry/spec.js';

/** Where the chain meets its hooks, wherever they run. */

/** One event, as one hook is to see it. */
export interface HookCall {
  readonly id: string;
  readonly stepId: string;
  readonly context: InvocationContext;
  /** Tells a transport that `context` is no longer the one with which this hook's source was opened. */
  readonly contextChanged?: true;
  readonly fields: Readonly<Fields>;
  /** By name, the answers that `interrupt()` returns to this hook. */
  readonly answers?: Readonly<Fields>;
  /** By the same names, the attributes of whoever gave each answer. */
  readonly answeredBy?: Readonly<Record<string, Fields>>;
  /** Tells a worker that an operator has shadowed a hook that its spec says is enforced. */
  readonly shadow?: boolean;
}

/** What a hook did. The chain checks it, since it may come from anywhere. */
export type Outcome = { replica?: string } & (
  | { readonly changes: Fields }
  | { readonly interrupt: InterruptRequest }
  | { readonly failure: Failure }
);

/** A hook's outcome once it is checked. It has at most one of `changes`, `interrupt` and `failure`. */
export interface Verdict {
  readonly decision: Decision;
  readonly changes?: Fields;
  readonly interrupt?: InterruptRequest;
  readonly failure?: Failure;
}

export interface Hook {
  readonly spec: HookSpec;
  readonly remote: boolean;
  /** Runs a callback or a guard. For an observer, it only puts the event safely in its queue. */
  run(call: HookCall, halt: Halt): Promise<Outcome>;
}

/** Hears each verdict of a callback or guard, whichever source it came from. It must not throw or wait. */
export type Tap = (spec: HookSpec, call: HookCall, verdict: Verdict) => void;

/** The hooks that bind one invocation. */
export interface OpenHooks {
  readonly hooks: readonly Hook[];
  readonly tap?: Tap;
  close(): Promise<void>;
}

/** A registry or a bus. `open` rejects with a `HookError` when it can't tell which hooks apply. */
export interface HookSource {
  open(context: InvocationContext, signal: AbortSignal): Promise<OpenHooks>;
  /** The source whose hooks this one passes on, if it is only a wrapper. */
  readonly inner?: HookSource | undefined;
}
