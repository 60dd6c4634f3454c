import type { Hook } from 'hookbus/internal/contract';
import type { Lineup } from './order.js';

/** When an abort or a question cuts a Before event short, a service gets both events of the step or neither. */

/** How long an abort waits for a worker's answer, which is the only proof that the Before event has reached it. */
export const ABORT_GRACE_MS = 1000;

/** A candidate has the name of the live service, and is another process. */
export function serviceKey({ spec, remote }: Hook): string {
  return `${remote}/${spec.shadow}/${spec.service}`;
}

/** The services that have hooks on a Before event, none of which got its turn. */
export function servicesLeftOut({ callback, guard }: Lineup<Hook>, skipped: readonly Hook[]): Set<string> {
  const leftOut = new Set(skipped.map(serviceKey));
  for (const hook of [...callback, ...guard]) if (!skipped.includes(hook)) leftOut.delete(serviceKey(hook));
  return leftOut;
}

/** Whether this hook's service will be sent the step's After event. */
export function closesStep(hook: Hook, { callback, guard }: Lineup<Hook>): boolean {
  return [...callback, ...guard].some((other) => serviceKey(other) === serviceKey(hook));
}
