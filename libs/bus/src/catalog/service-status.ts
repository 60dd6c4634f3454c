import type { HookSpec } from 'hookbus/host';
import type { Controls, HookStats, Order, Presence } from 'hookbus/proto/bus';
import { serviceAt } from '../wire/manifest.js';
import type { CatalogEntry } from './catalog.js';
import { hasLapsed, type Mode, orderFor } from './controls.js';

/** An operator's view of one service. */

export interface ReplicaStatus {
  readonly id: string;
  readonly version: string | undefined;
  /** Whether it runs the hooks that the catalog lists. During a deploy some don't. */
  readonly current: boolean;
  readonly draining: boolean;
}

export interface OrderRecord {
  /** Missing for the whole service. */
  readonly hook: string | undefined;
  readonly mode: Mode;
  readonly by: string;
  readonly at: Date;
}

export interface HookStatus extends HookSpec {
  /** The operator's order that applies to it, if any. */
  readonly order: OrderRecord | undefined;
  /** Summed over the replicas that are running, since each started. */
  readonly stats: Readonly<Omit<HookStats, 'hook'>>;
}

export interface ServiceStatus {
  readonly name: string;
  /** Whether this is a version on trial beside the live service of that name. */
  readonly candidate: boolean;
  readonly version: string | undefined;
  readonly hooks: readonly HookStatus[];
  readonly replicas: readonly ReplicaStatus[];
  /** The orders that hold now. */
  readonly inForce: readonly OrderRecord[];
  /** The latest orders, oldest first. */
  readonly orders: readonly OrderRecord[];
  /** Why its catalog entry can't be read, which blocks invocations. */
  readonly unreadable?: string;
}

export function serviceStatus(
  address: string,
  entry: Exclude<CatalogEntry, 'removed'>,
  { present, controls }: { present: readonly Presence[]; controls: Controls | undefined },
): ServiceStatus {
  const name = serviceAt(address);
  const inForce =
    controls?.inForce.filter((order) => 'unreadable' in entry || !hasLapsed(order, entry)).map(toRecord) ?? [];
  const common = { name, candidate: address !== name, inForce, orders: controls?.log.map(toRecord) ?? [] };
  if ('unreadable' in entry)
    return { ...common, ...entry, version: undefined, hooks: [], replicas: replicaStatuses(present) };

  const stats = present.flatMap((replica) => replica.stats);
  const hooks = entry.specs.map((spec) => {
    const order = orderFor(controls, entry, spec);
    return { ...spec, order: order && toRecord(order), stats: total(stats.filter(({ hook }) => hook === spec.name)) };
  });
  return { ...common, version: entry.version, hooks, replicas: replicaStatuses(present, entry.digest) };
}

export function replicaStatuses(present: readonly Presence[], digest?: string): ReplicaStatus[] {
  return present
    .map(({ replica: id, version, manifestDigest, draining }) => ({
      id,
      version: version || undefined,
      current: manifestDigest === digest,
      draining,
    }))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}

function toRecord({ hook, mode, by, atMs }: Order): OrderRecord {
  return { hook: hook || undefined, mode: mode as Mode, by, at: new Date(atMs) };
}

function total(stats: readonly HookStats[]): HookStatus['stats'] {
  const sum = (field: keyof HookStatus['stats']) => stats.reduce((all, own) => all + own[field], 0);
  const maxMs = Math.max(0, ...stats.map((own) => own.maxMs));
  return { runs: sum('runs'), refusals: sum('refusals'), failures: sum('failures'), totalMs: sum('totalMs'), maxMs };
}
