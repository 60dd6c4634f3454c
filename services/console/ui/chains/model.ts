import type { Reply } from '../base/api.js';

export type Listing = Reply<'chains'>;
export type Service = Listing['services'][number];
export type Hook = Listing['events'][number]['hooks'][number];
export type Summary = Reply<'hooks'>['hooks'][number];

/** Why a hook enforces nothing, if it doesn't. */
export function idleness({ candidate, shadow, order }: Hook): 'disabled' | 'candidate' | 'shadow' | undefined {
  if (order?.mode === 'disabled') return 'disabled';
  if (candidate) return 'candidate';
  return shadow || order?.mode === 'shadowed' ? 'shadow' : undefined;
}

export function runningReplicas({ replicas }: Service): number {
  return replicas.filter(({ current, draining }) => current && !draining).length;
}

/** The releases that could be promoted now. */
export function standingBy({ releases }: Service): Service['releases'] {
  return releases.filter(({ current, replicas }) => !current && replicas.some(({ draining }) => !draining));
}

export function releaseName({ id, label, version }: Service['releases'][number]): string {
  return version ?? label ?? id.slice(0, 8);
}

/** A service's hooks, each once however many events it is on. */
export function hooksOf({ events }: Listing, { name, candidate }: Service): Hook[] {
  const own = events
    .flatMap(({ hooks }) => hooks)
    .filter((hook) => hook.service === name && hook.candidate === candidate);
  return [...new Map(own.map((hook) => [hook.name, hook])).values()];
}
