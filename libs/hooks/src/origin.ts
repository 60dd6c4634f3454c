import type { Origin } from './events/trail.js';
import type { HookSpec } from './registry/spec.js';

/** Kept beside a spec and not in it, as one manifest can belong to several releases. */
const origins = new WeakMap<HookSpec, Origin>();

export function noteOrigin(spec: HookSpec, origin: Origin): void {
  origins.set(spec, origin);
}

export function originOf(spec: HookSpec): Origin | undefined {
  return origins.get(spec);
}
