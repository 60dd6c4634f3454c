import type { Fields } from '../data/value.js';
import type { Halt } from '../halt.js';
import type { HookCall } from '../hook.js';
import type { HookSpec } from './spec.js';

/** What a function gets if it stands in for a hook in another language. */
export interface Relay {
  readonly spec: HookSpec;
  /** The event as it came, to be sent on without a copy. It must never be edited. */
  readonly call: HookCall;
  readonly halt: Halt;
  /** The function repeats on `event` what the real hook did, so that it is judged like any other. */
  readonly draft: { readonly event: Fields; misuse: string | undefined };
  /** Reports that the real hook has used an event after it had returned. */
  readonly onLateUse: (use: string) => void;
}

const relayFunctions = new WeakSet<object>();

/** Makes a function that can be registered as a hook. */
export function relayed(run: (relay: Relay) => Promise<unknown>): (event: never) => never {
  relayFunctions.add(run);
  return run as unknown as (event: never) => never;
}

export function isRelayed(run: object): boolean {
  return relayFunctions.has(run);
}
