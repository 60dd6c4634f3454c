import { createHash } from 'node:crypto';
import { assertFits, type HookSpec, InvalidValue, specSchema } from 'hookbus/host';
import { type HookDescriptor, Manifest } from 'hookbus/proto/bus';
import { tryDecode } from './envelopes.js';

const FORMAT = 1;
const MAX_HOOKS = 1000;

/** One version of a service, as the bus knows it. */
export interface ServiceManifest {
  readonly service: string;
  readonly version: string | undefined;
  readonly specs: readonly HookSpec[];
  readonly bytes: Uint8Array;
  readonly digest: string;
}

export function encodeManifest(version: string | undefined, specs: readonly HookSpec[]): Uint8Array {
  return Manifest.encode({ format: FORMAT, version: version ?? '', hooks: specs.map(toDescriptor) }).finish();
}

/** Throws `InvalidValue`. The service's name comes from the key or subject, so that none can speak for another. */
export function readManifest(service: string, bytes: Uint8Array): ServiceManifest {
  const manifest = tryDecode(Manifest, bytes);
  if (!manifest?.format) throw new InvalidValue('it is not a manifest');
  if (manifest.format > FORMAT) throw new InvalidValue(`it has format ${manifest.format}, which needs a newer hookbus`);
  if (manifest.hooks.length === 0) throw new InvalidValue('it has no hooks');
  if (manifest.hooks.length > MAX_HOOKS) throw new InvalidValue(`it has more than ${MAX_HOOKS} hooks`);

  const version = manifest.version || undefined;
  const specs = manifest.hooks.map((hook, index) => {
    const spec = { service, version, ...fromDescriptor(hook) };
    assertFits(specSchema, spec, ['hooks', index]);
    return spec;
  });
  // An observer of several events is listed once for each.
  const keys = specs.map(({ name, kind, event }) => (kind === 'observer' ? `${name}/${event}` : name));
  if (new Set(keys).size < keys.length) throw new InvalidValue('two of its hooks have one name');
  return { service, version, specs, bytes, digest: digestOf(bytes) };
}

export function digestOf(bytes: Uint8Array): string {
  return createHash('sha256').update(bytes).digest('base64url').slice(0, 16);
}

function toDescriptor({ tools = [], agents = [], onFailure, holdStream, ordered, ...spec }: HookSpec): HookDescriptor {
  return {
    ...spec,
    tools: [...tools],
    agents: [...agents],
    continueOnFailure: onFailure === 'continue',
    releaseStream: !holdStream,
    unordered: !ordered,
  };
}

function fromDescriptor({ tools, agents, continueOnFailure, releaseStream, unordered, ...hook }: HookDescriptor) {
  return {
    ...hook,
    tools: tools.length > 0 ? tools : undefined,
    agents: agents.length > 0 ? agents : undefined,
    onFailure: continueOnFailure ? 'continue' : 'abort',
    holdStream: !releaseStream,
    ordered: !unordered,
  };
}
