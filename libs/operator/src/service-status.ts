import {
  bindingEntry,
  type CatalogContents,
  type CatalogEntry,
  findRelease,
  hasLapsed,
  isManifest,
  type Mode,
  noReleases,
  orderFor,
  whyStandingBy,
} from 'hookbus/internal/bus/catalog';
import { serviceAt } from 'hookbus/internal/bus/wire';
import type { HookSpec } from 'hookbus/internal/contract';
import type { HookStats, Order, Presence } from 'hookbus/proto/bus';

/** An operator's view of one service. */

export interface ReplicaStatus {
  readonly id: string;
  readonly version: string | undefined;
  /** The id of its release. */
  readonly release: string;
  /** Whether that is the current one. Only such replicas take new invocations. */
  readonly current: boolean;
  readonly draining: boolean;
}

export interface ReleaseStatus {
  readonly id: string;
  readonly version: string | undefined;
  /** What its workers were given as `--release`. */
  readonly label: string | undefined;
  readonly current: boolean;
  /** Why it isn't current. */
  readonly standsBy: string | undefined;
  readonly replicas: readonly ReplicaStatus[];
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
  /** Summed over the running replicas of the current release, since each started. */
  readonly stats: Readonly<Omit<HookStats, 'hook'>>;
}

export interface ServiceStatus {
  readonly name: string;
  /** Whether this is a version on trial beside the live service of that name. */
  readonly candidate: boolean;
  /** The id of the current release, whose version and hooks these are. A service whose first one stands by has none. */
  readonly release: string | undefined;
  readonly version: string | undefined;
  readonly hooks: readonly HookStatus[];
  /** Of all releases. */
  readonly replicas: readonly ReplicaStatus[];
  /** The current one first, and then the others from the newest, whether they run or not. */
  readonly releases: readonly ReleaseStatus[];
  /** The orders that hold now. */
  readonly inForce: readonly OrderRecord[];
  /** The latest orders, oldest first. */
  readonly orders: readonly OrderRecord[];
  /** Why its catalog entry can't be read, which blocks invocations. */
  readonly unreadable?: string;
}

export function serviceStatus(
  address: string,
  entry: CatalogEntry,
  { contents, present }: { contents: CatalogContents; present: readonly Presence[] },
): ServiceStatus {
  const name = serviceAt(address);
  const controls = contents.controls.get(name);
  const manifest = isManifest(entry) ? entry : undefined;
  const stats = present.filter(({ release }) => release === manifest?.release).flatMap((replica) => replica.stats);
  const hooks = manifest?.specs.map((spec) => {
    const order = orderFor(controls, manifest, spec);
    return { ...spec, order: order && toRecord(order), stats: total(stats.filter(({ hook }) => hook === spec.name)) };
  });
  return {
    name,
    candidate: address !== name,
    release: manifest?.release,
    version: manifest?.version,
    hooks: hooks ?? [],
    replicas: replicaStatuses(present, manifest?.release),
    releases: releaseStatuses(address, contents, present),
    inForce: controls?.inForce.filter((order) => !manifest || !hasLapsed(order, manifest)).map(toRecord) ?? [],
    orders: controls?.log.map(toRecord) ?? [],
    ...(entry !== 'removed' && 'unreadable' in entry && entry),
  };
}

/** The releases that the catalog knows, and those that only a running replica does. */
export function releaseStatuses(
  address: string,
  contents: CatalogContents,
  present: readonly Presence[],
): ReleaseStatus[] {
  const entry = bindingEntry(contents, address);
  const manifest = isManifest(entry) ? entry : undefined;
  const stored = contents.releases.get(address);
  const record = { ...(stored && 'known' in stored ? stored : noReleases()), current: manifest?.release ?? '' };
  const replicas = replicaStatuses(present, manifest?.release);
  const ids = [record.current, ...record.known.map(({ id }) => id).reverse(), ...replicas.map((it) => it.release)];
  return [...new Set(ids.filter(Boolean))].map((id) => {
    const known = findRelease(record, id);
    const own = replicas.filter(({ release }) => release === id);
    const current = id === record.current;
    return {
      id,
      version: current ? manifest?.version : known?.version || own[0]?.version,
      label: known?.label || undefined,
      current,
      standsBy: current ? undefined : whyStandingBy(record, id),
      replicas: own,
    };
  });
}

export function replicaStatuses(present: readonly Presence[], currentRelease?: string): ReplicaStatus[] {
  return present
    .map(({ replica: id, version, release, draining }) => ({
      id,
      version: version || undefined,
      release,
      current: release === currentRelease,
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
