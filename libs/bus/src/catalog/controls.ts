import type { HookSpec } from 'hookbus/internal/contract';
import { Controls, type Order } from 'hookbus/proto/bus';
import { tryDecode } from '../wire/envelopes.js';
import type { ServiceManifest } from '../wire/manifest.js';

/** What operators have ordered for a service. An order only ever weakens, so where there is doubt none applies. */

export type Mode = 'enabled' | 'shadowed' | 'disabled';

const FORMAT = 1;
const LOG_LENGTH = 100;

export function readControls(bytes: Uint8Array | undefined): Controls {
  const controls = bytes && tryDecode(Controls, bytes);
  return controls?.format === FORMAT ? controls : { format: FORMAT, inForce: [], log: [] };
}

/** An order for a whole service replaces all before it. */
export function withOrder({ inForce, log }: Controls, order: Order): Controls {
  const others = order.hook === '' ? [] : inForce.filter(({ hook }) => hook !== order.hook);
  const changesNothing = order.mode === 'enabled' && others.every(({ hook }) => hook !== '');
  return {
    format: FORMAT,
    inForce: changesNothing ? others : [...others, order],
    log: [...log, order].slice(-LOG_LENGTH),
  };
}

/** A name made from a position may mean another hook in another version. */
export function hasLapsed({ manifestDigest }: Order, { digest }: ServiceManifest): boolean {
  return manifestDigest !== '' && manifestDigest !== digest;
}

/** The hook's own order, or else that of its service. */
export function orderFor(
  controls: Controls | undefined,
  manifest: ServiceManifest,
  { name }: HookSpec,
): Order | undefined {
  const own = controls?.inForce.find((order) => order.hook === name && !hasLapsed(order, manifest));
  return own ?? controls?.inForce.find(({ hook }) => hook === '');
}

/** The manifest's hooks as the orders leave them. */
export function obeying(controls: Controls | undefined, manifest: ServiceManifest): readonly HookSpec[] {
  if (!controls?.inForce.length) return manifest.specs;
  return manifest.specs.flatMap((spec) => {
    const mode = orderFor(controls, manifest, spec)?.mode;
    return mode === 'disabled' ? [] : mode === 'shadowed' ? { ...spec, shadow: true } : spec;
  });
}
