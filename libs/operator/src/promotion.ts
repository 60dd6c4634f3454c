import { setTimeout as delay } from 'node:timers/promises';
import { SetupError } from 'hookbus';
import {
  bindingEntry,
  type Catalog,
  type CatalogContents,
  isManifest,
  loosenings,
  noReleases,
  rollCall,
  withPromotion,
} from 'hookbus/internal/bus/catalog';
import type { Connection } from 'hookbus/internal/bus/connection';
import {
  decodeReply,
  encodeRequest,
  Inbox,
  isToken,
  readManifest,
  type ServiceManifest,
  Subjects,
  unguessableToken,
} from 'hookbus/internal/bus/wire';
import { encodeJson } from 'hookbus/internal/values';
import type { Presence, Releases } from 'hookbus/proto/bus';
import { type ReleaseStatus, releaseStatuses } from './service-status.js';

const MANIFEST_TIMEOUT_MS = 2000;
/** As short as an id may be cut. */
const MIN_PREFIX_LENGTH = 4;

/** One service's change of its current release. */
export interface Promotion {
  readonly service: string;
  readonly release: string;
  readonly version: string | undefined;
  /** The release that was current. It is the same one if nothing changed. */
  readonly previous: string | undefined;
  /** Each way in which it enforces less than that one. */
  readonly loosens: readonly string[];
}

interface PromotionRequest {
  readonly service: string;
  readonly release: string | undefined;
  readonly replaces: string | null | undefined;
  readonly by: string;
}

/** Makes a release current, with those that run in the same process. Throws a `SetupError` if it can't. */
export async function promote(
  { connection, catalog }: { connection: Connection; catalog: Catalog },
  { service, release: wanted, replaces, by }: PromotionRequest,
): Promise<Promotion[]> {
  const contents = await catalog.read();
  const present = await liveReplicas(connection, service);
  const releases = releaseStatuses(service, contents, present);
  const { id } = choose(service, wanted, releases);
  const live = releases.find(({ current }) => current);
  if (replaces !== undefined && replaces !== (live?.id ?? null) && id !== live?.id) {
    const now = live ? `is now ${nameOf(live)}` : 'has been removed';
    throw new SetupError(`Not promoted, as the current release of "${service}" ${now}. Look again, and then decide.`);
  }
  const replicas = present.filter(({ release }) => release === id);

  // Everything is fetched before anything is written, so that a refusal changes nothing.
  const manifests = [await manifestOf(connection, service, replicas)];
  for (const { companion, id, partners } of await companionsOf(connection, service, replicas)) {
    const current = bindingEntry(contents, companion);
    if (!isManifest(current) || current.release !== id)
      manifests.push(await manifestOf(connection, companion, partners));
  }
  // In one order, so that of two operators who promote at once, one is refused before anything has changed.
  for (const [index, manifest] of manifests.toSorted((a, b) => (a.service < b.service ? -1 : 1)).entries()) {
    await catalog.changeReleases(manifest.service, (stored = noReleases()) => {
      if (index === 0) checkUnchanged(contents, stored, manifest);
      return withPromotion(stored, manifest, by);
    });
  }
  return manifests.map((manifest) => promotionOf(manifest, contents));
}

async function liveReplicas(connection: Connection, service: string): Promise<Presence[]> {
  return (await rollCall(connection, service)).filter(({ draining }) => !draining);
}

function choose(service: string, wanted: string | undefined, releases: readonly ReleaseStatus[]): ReleaseStatus {
  const running = releases.filter(({ replicas }) => replicas.length > 0);
  const list = (some: readonly ReleaseStatus[]) => some.map(nameOf).join(', ');
  if (releases.length === 0)
    throw new SetupError(`No service named "${service}" is registered. "hookbus ls" lists those that are.`);

  const named = wanted === undefined ? running.filter(({ current }) => !current) : releasesNamed(wanted, releases);
  const [only, ...others] = named.filter((release) => running.includes(release));
  if (only && others.length === 0) return only;
  if (only) {
    const problem = wanted === undefined ? 'stand by' : `match ${JSON.stringify(wanted)}`;
    throw new SetupError(`Several releases of "${service}" ${problem}: ${list([only, ...others])}. Give one's id.`);
  }
  if (wanted === undefined)
    throw new SetupError(`No release of "${service}" stands by. Start a worker of the one that you want first.`);
  if (named.length > 0) {
    const problem = `The release ${list(named)} of "${service}" has no running replica, so its hooks would fail.`;
    throw new SetupError(`${problem} Start one, and promote it then.`);
  }
  const advice = running.length > 0 ? `These are running: ${list(running)}.` : 'None is running, so start a worker.';
  throw new SetupError(`"${service}" has no release ${JSON.stringify(wanted)}. ${advice}`);
}

/** By its id, else by its label or version, else by the start of its id. */
function releasesNamed(name: string, releases: readonly ReleaseStatus[]): ReleaseStatus[] {
  const tests: ((release: ReleaseStatus) => boolean)[] = [
    ({ id }) => id === name,
    ({ label, version }) => label === name || version === name,
    ({ id }) => name.length >= MIN_PREFIX_LENGTH && id.startsWith(name),
  ];
  return tests.map((test) => releases.filter(test)).find((found) => found.length > 0) ?? [];
}

function nameOf({ id, label, version }: ReleaseStatus): string {
  const remarks = [label && JSON.stringify(label), version && `version ${JSON.stringify(version)}`].filter(Boolean);
  return remarks.length > 0 ? `${id} (${remarks.join(', ')})` : id;
}

/**
 * The other services' releases that share a process with these replicas. Both sides have to say so, or one
 * team's replica could have another's release promoted. Where a replica runs without them, they need not follow.
 */
async function companionsOf(connection: Connection, service: string, replicas: readonly Presence[]) {
  const newest = replicas.toSorted((a, b) => b.startedAtMs - a.startedAtMs)[0] as Presence;
  const runsAlone = replicas.some(({ companions }) => Object.keys(companions).length === 0);
  const named = runsAlone ? [] : Object.entries(newest.companions).filter(([companion]) => isToken(companion));
  const confirmed = named.map(async ([companion, id]) => {
    const partners = (await liveReplicas(connection, companion)).filter(
      ({ release, companions }) => release === id && companions[service] === newest.release,
    );
    return partners.length > 0 ? [{ companion, id, partners }] : [];
  });
  return (await Promise.all(confirmed)).flat();
}

/** The catalog holds only the current manifest. A replica gives its own to whoever opens without knowing it. */
async function manifestOf(connection: Connection, service: string, replicas: Presence[]): Promise<ServiceManifest> {
  const { release } = replicas[0] as Presence;
  const subjects = new Subjects(connection.namespace, service);
  const inbox = new Inbox(connection, subjects);
  const lease = unguessableToken();
  const contextJson = encodeJson({ agent: 'operator', sessionId: '', invocationId: '', attributes: {} });
  const open = { contextJson, agent: lease, manifestDigest: '', disabled: [], shadowed: [] };
  const answered = new Promise<Uint8Array>((resolve) => {
    for (const { replica } of replicas.filter(({ replica }) => isToken(replica))) {
      inbox.send(subjects.replica(replica), encodeRequest(lease, { $case: 'open', value: open }), (data) => {
        const reply = data && decodeReply(data);
        if (reply?.$case === 'opened' && reply.value.manifest) resolve(reply.value.manifest);
      });
    }
  });
  connection.publish(subjects.all, encodeRequest(lease, { $case: 'close', value: {} }));
  const bytes = await Promise.race([answered, delay(MANIFEST_TIMEOUT_MS, undefined, { ref: false })]);
  inbox.close();
  if (bytes && isToken(release)) return { ...readManifest(service, bytes), release };
  throw new SetupError(`No replica of the release ${release} of "${service}" has answered. Check them, and try again.`);
}

/** What the operator asked for was meant for the catalog as it was. */
function checkUnchanged(contents: CatalogContents, { current }: Releases, { service, release }: ServiceManifest): void {
  const seen = contents.releases.get(service);
  if (current === release || current === (seen && 'current' in seen ? seen.current : '')) return;
  const change = current ? `${current} became the current release of` : 'someone removed';
  throw new SetupError(`Not promoted, as ${change} "${service}" just now. Check "hookbus ls --log", and try again.`);
}

function promotionOf({ service, release, version, specs }: ServiceManifest, before: CatalogContents): Promotion {
  const entry = bindingEntry(before, service);
  const previous = isManifest(entry) ? entry : undefined;
  return { service, release, version, previous: previous?.release, loosens: loosenings(previous?.specs ?? [], specs) };
}
