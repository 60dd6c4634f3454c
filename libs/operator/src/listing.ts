import type { EventName } from 'hookbus';
import { lineUp } from 'hookbus/internal/chain';
import { HOOK_EVENTS } from 'hookbus/internal/events';
import type { ChangeRecord } from './change-log.js';
import type { HookStatus, ServiceStatus } from './service-status.js';

export type ListedHook = HookStatus & { readonly candidate: boolean; readonly replicas: number };
export type ListedService = Omit<ServiceStatus, 'hooks'>;

/** Callbacks of different services whose order only their names decide. */
export interface Tie {
  readonly event: EventName;
  readonly priority: number;
  /** In running order. */
  readonly hooks: readonly string[];
}

/** What `hookbus ls --json` prints. */
export interface Listing {
  readonly services: readonly ListedService[];
  /** Only events that have hooks, each with its hooks in running order. */
  readonly events: readonly { readonly event: EventName; readonly hooks: readonly ListedHook[] }[];
  readonly ties: readonly Tie[];
  /** Only with `--log`. */
  readonly log?: readonly ChangeRecord[];
}

export function toListing(services: readonly ServiceStatus[]): Listing {
  // As in an agent, a candidate goes ahead of the live version.
  const candidatesFirst = services.toSorted((a, b) => Number(b.candidate) - Number(a.candidate));
  const lineups = lineUp(
    candidatesFirst.flatMap(({ hooks, replicas, candidate }) => {
      const live = replicas.filter(({ current, draining }) => current && !draining).length;
      return hooks.map((hook) => ({ spec: { ...hook, candidate, replicas: live }, remote: true }));
    }),
  );
  const events = HOOK_EVENTS.flatMap(({ name: event }) => {
    const { callback = [], guard = [], observer = [] } = lineups.get(event) ?? {};
    const hooks = [...callback, ...guard, ...observer].map(({ spec }) => spec);
    return hooks.length > 0 ? [{ event, hooks }] : [];
  });
  return { services: services.map(({ hooks: _hooks, ...service }) => service), events, ties: events.flatMap(tiesIn) };
}

export function isEnforced({ shadow, order }: ListedHook): boolean {
  return !shadow && (order?.mode ?? 'enabled') === 'enabled';
}

function tiesIn({ event, hooks }: Listing['events'][number]): Tie[] {
  const callbacks = hooks.filter((hook) => hook.kind === 'callback' && isEnforced(hook));
  return [...new Set(callbacks.map(({ priority }) => priority))].flatMap((priority) => {
    const tied = callbacks.filter((hook) => hook.priority === priority);
    if (new Set(tied.map(({ service }) => service)).size < 2) return [];
    return { event, priority, hooks: tied.map(({ service, name }) => `${service}/${name}`) };
  });
}
