import { createHash } from 'node:crypto';
import { type HookSpec, specSchema } from 'hookbus/internal/contract';
import { assertFits, InvalidValue } from 'hookbus/internal/values';
import { type HookDescriptor, Manifest } from 'hookbus/proto/bus';
import { tryDecode } from './envelopes.js';

const FORMAT = 1;
const MAX_HOOKS = 1000;

/** One release of a service, as the bus knows it. */
export interface ServiceManifest {
  readonly service: string;
  /** What stands for it in subjects and keys: the service's name, or that of its candidate. */
  readonly address: string;
  readonly version: string | undefined;
  readonly specs: readonly HookSpec[];
  readonly bytes: Uint8Array;
  readonly digest: string;
  /** The id of the release, which names its replicas' queue group. For a manifest registered alone, its digest. */
  readonly release: string;
}

/** A candidate is a version on trial beside the live one. Whatever its manifest says, all its hooks are shadows. */
export function candidateOf(service: string): string {
  return `${service}.candidate`;
}

export function serviceAt(address: string): string {
  return address.split('.')[0] as string;
}

/** A name made from a position means another hook once one has been added or taken out. */
export function isPositional({ name, event }: HookSpec): boolean {
  return name.startsWith(`${event}-`);
}

/** The manifest as that of one build. `contents` tells apart builds that have the same version and hooks. */
export function asRelease(manifest: ServiceManifest, contents: string): ServiceManifest {
  const release = createHash('sha256').update(`${manifest.digest} ${contents}`).digest('hex').slice(0, 12);
  return { ...manifest, release };
}

export function encodeManifest(version: string | undefined, specs: readonly HookSpec[]): Uint8Array {
  return Manifest.encode({ format: FORMAT, version: version ?? '', hooks: specs.map(toDescriptor) }).finish();
}

/** Throws `InvalidValue`. The service's name comes from the key or subject, so that none can speak for another. */
export function readManifest(address: string, bytes: Uint8Array): ServiceManifest {
  const service = serviceAt(address);
  const manifest = tryDecode(Manifest, bytes);
  if (!manifest?.format) throw new InvalidValue('it is not a manifest');
  if (manifest.format > FORMAT) throw new InvalidValue(`it has format ${manifest.format}, which needs a newer hookbus`);
  if (manifest.hooks.length === 0) throw new InvalidValue('it has no hooks');
  if (manifest.hooks.length > MAX_HOOKS) throw new InvalidValue(`it has more than ${MAX_HOOKS} hooks`);

  const version = manifest.version || undefined;
  const specs = manifest.hooks.map((hook, index) => {
    const spec = { service, version, ...fromDescriptor(hook), shadow: hook.shadow || address !== service };
    assertFits(specSchema, spec, ['hooks', index]);
    return spec;
  });
  // An observer of several events is listed once for each.
  const keys = specs.map(({ name, kind, event }) => (kind === 'observer' ? `${name}/${event}` : name));
  if (new Set(keys).size < keys.length) throw new InvalidValue('two of its hooks have one name');
  if (address !== service && specs.some(({ kind }) => kind === 'observer')) {
    throw new InvalidValue("a candidate's observers would take events from the live ones");
  }
  const digest = digestOf(bytes);
  return { service, address, version, specs, bytes, digest, release: digest };
}

function digestOf(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('base64url').slice(0, 16);
}

function toDescriptor(spec: HookSpec): HookDescriptor {
  const {
    tools = [],
    agents = [],
    onFailure,
    holdStream,
    ordered,
    content,
    withRefused = false,
    withReasons = false,
    withTrail = false,
    split,
    ...alike
  } = spec;
  return {
    ...alike,
    tools: [...tools],
    agents: [...agents],
    continueOnFailure: onFailure === 'continue',
    releaseStream: !holdStream,
    unordered: !ordered,
    withoutContent: !content,
    withRefused,
    withReasons,
    withTrail,
    splitAnywhere: split === 'any',
  };
}

function fromDescriptor(hook: HookDescriptor) {
  const {
    tools,
    agents,
    continueOnFailure,
    releaseStream,
    unordered,
    withoutContent,
    withRefused,
    withReasons,
    withTrail,
    splitAnywhere,
    ...alike
  } = hook;
  return {
    ...alike,
    tools: tools.length > 0 ? tools : undefined,
    agents: agents.length > 0 ? agents : undefined,
    onFailure: continueOnFailure ? 'continue' : 'abort',
    holdStream: !releaseStream,
    ordered: !unordered,
    content: !withoutContent,
    withRefused: withRefused || undefined,
    withReasons: withReasons || undefined,
    withTrail: withTrail || undefined,
    split: splitAnywhere ? 'any' : undefined,
  };
}
