import { InvalidValue } from 'hookbus/internal/values';
import { type Change, type Release, Releases } from 'hookbus/proto/bus';
import { tryDecode } from '../wire/envelopes.js';
import { readManifest, type ServiceManifest } from '../wire/manifest.js';
import { isToken } from '../wire/subjects.js';
import { loosenings } from './loosening.js';

/** The rules that decide which release of a service binds agents. Each makes a new record, and does no I/O. */

const FORMAT = 1;
const LOG_LENGTH = 200;
/** A release that is forgotten would pass for a new one, so far more are kept than could still have a pod. */
export const MAX_KNOWN_RELEASES = 1000;
const REASONS_SHOWN = 3;

/** A worker's release, as it asks to be registered. */
export interface Application {
  readonly manifest: ServiceManifest;
  /** What the worker was given as its `release`. */
  readonly label?: string;
  /** Whether the worker was told to promote it. */
  readonly consent?: boolean;
  readonly by: string;
}

export function noReleases(): Releases {
  return { ...Releases.decode(new Uint8Array()), format: FORMAT, begunAtMs: Date.now() };
}

/** Throws `InvalidValue`. */
export function readReleases(service: string, bytes: Uint8Array): Releases {
  const releases = tryDecode(Releases, bytes);
  if (!releases?.format) throw new InvalidValue('it is not a list of releases');
  if (releases.format > FORMAT) throw new InvalidValue(`it has format ${releases.format}, which needs a newer hookbus`);
  if (releases.current && !isToken(releases.current)) throw new InvalidValue('it names no release');
  currentOf(service, releases);
  return releases;
}

export function currentOf(service: string, { current, manifest }: Releases): ServiceManifest | undefined {
  return current ? { ...readManifest(service, manifest), release: current } : undefined;
}

export function findRelease({ known }: Releases, id: string): Release | undefined {
  return known.find((release) => release.id === id);
}

/** Why a release that isn't current stands by, as a phrase that starts with "it". */
export function whyStandingBy(releases: Releases, id: string): string {
  const release = findRelease(releases, id);
  if (!release) return releases.current ? `it is not registered, and ${releases.current} is current` : 'it was removed';
  return release.heldBecause || `it was replaced by ${releases.current}`;
}

/** What keeps a release from becoming current by itself, if anything does. */
export function objectionTo(releases: Releases, { manifest, consent }: Omit<Application, 'by'>): string | undefined {
  const { current } = releases;
  const known = findRelease(releases, manifest.release);
  if (!current || current === manifest.release || (consent && !known?.consentUsed)) return undefined;
  if (known && known.waitingSinceMs !== releases.decidedAtMs) return whyStandingBy(releases, manifest.release);

  return whatItLoosens(releases, manifest);
}

function whatItLoosens(releases: Releases, { service, specs }: ServiceManifest): string | undefined {
  const reasons = loosenings(currentOf(service, releases)?.specs ?? [], specs);
  if (reasons.length === 0) return undefined;
  const more = reasons.length > REASONS_SHOWN ? `, and loosens ${reasons.length - REASONS_SHOWN} more` : '';
  return `it ${reasons.slice(0, REASONS_SHOWN).join(', ')}${more}`;
}

/** The record once a worker has started. `heldBy` names a service of the same process that has to stand by. */
export function withApplication(releases: Releases, application: Application, heldBy?: string): Releases {
  const { manifest, label = '', consent = false, by } = application;
  const known = findRelease(releases, manifest.release);
  const release = known ?? { ...newRelease(manifest), label };
  const consented = { ...release, consentUsed: release.consentUsed || consent };
  if (releases.current === release.id)
    return consent && !release.consentUsed ? written(listing(releases, consented)) : releases;

  const objection = objectionTo(releases, application);
  if (objection === undefined && heldBy === undefined) {
    const needsConsent = objectionTo(releases, { manifest }) !== undefined;
    const change = { action: needsConsent ? 'promoted' : 'registered', by };
    return deciding(releases, { release: consented, manifest, change, chosen: needsConsent && 'in advance' });
  }
  if (known) return releases;

  const heldBecause = objection ?? `it runs in one process with ${heldBy}, which stands by`;
  const held = { ...release, heldBecause, waitingSinceMs: objection ? undefined : releases.decidedAtMs };
  const detail = describe(release, `stands by: ${heldBecause}`);
  return withLogEntry(listing(releases, held), { action: 'registered', release: release.id, detail, by });
}

export function withPromotion(releases: Releases, manifest: ServiceManifest, by: string): Releases {
  const release = findRelease(releases, manifest.release) ?? newRelease(manifest);
  return deciding(releases, { release, manifest, change: { action: 'promoted', by }, chosen: 'now' });
}

/** Forgets the releases, and keeps the log. */
export function withRemoval(releases: Releases, by: string): Releases {
  const logged = withLogEntry(releases, { action: 'removed', release: releases.current, detail: '', by });
  const { writtenAtMs: now } = logged;
  return {
    ...logged,
    current: '',
    manifest: new Uint8Array(),
    known: [],
    decidedAtMs: now,
    chosenAtMs: now,
    chosenInAdvance: false,
  };
}

export function withLogEntry(releases: Releases, change: Omit<Change, 'atMs'>): Releases {
  const next = written(releases);
  return { ...next, log: [...releases.log, { ...change, atMs: next.writtenAtMs }].slice(-LOG_LENGTH) };
}

interface Decision {
  readonly release: Release;
  readonly manifest: ServiceManifest;
  readonly change: Pick<Change, 'action' | 'by'>;
  /** Whether a person decided it. */
  readonly chosen: false | 'now' | 'in advance';
}

function deciding(releases: Releases, { release, manifest, change, chosen }: Decision): Releases {
  const listed = listing(releases, { ...release, heldBecause: '', waitingSinceMs: undefined });
  const detail = describe(release, whatItLoosens(releases, manifest));
  const logged = withLogEntry(listed, { ...change, release: release.id, detail });
  const { writtenAtMs: now } = logged;
  return {
    ...logged,
    current: release.id,
    manifest: manifest.bytes,
    decidedAtMs: now,
    ...(chosen && { chosenAtMs: now, chosenInAdvance: chosen === 'in advance' }),
  };
}

function newRelease({ release: id, version = '' }: ServiceManifest): Release {
  return { id, version, label: '', heldBecause: '', consentUsed: false };
}

/** Puts a release last. The current one is never the one to be forgotten. */
function listing(releases: Releases, release: Release): Releases {
  const known = [...releases.known.filter(({ id }) => id !== release.id), release];
  const excess = known.length - MAX_KNOWN_RELEASES;
  return { ...releases, known: known.filter(({ id }, index) => index >= excess || id === releases.current) };
}

/** Hosts' clocks differ, so a record's own time is kept from going back. */
function written(releases: Releases): Releases {
  return { ...releases, writtenAtMs: Math.max(Date.now(), releases.writtenAtMs + 1) };
}

function describe({ version, label }: Release, remark: string | undefined): string {
  return [version && `version ${version}`, label, remark].filter(Boolean).join(', ');
}
