import { isDeepStrictEqual } from 'node:util';
import type { HookSpec } from 'hookbus/host';
import type { Connection } from '../connection.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { rollCall } from './roll-call.js';

/**
 * Whether a running version should take the catalog back from one that has no replica left. Agents
 * don't call a service whose listed hooks are all shadowed or for others, so they would never learn of it.
 */
export async function wasRolledBack(
  connection: Connection,
  listed: ServiceManifest,
  running: ServiceManifest,
): Promise<boolean> {
  if (listed.digest === running.digest) return false;
  // The listed version may only have crashed, and then its hooks must go on binding.
  const isKept = (spec: HookSpec) =>
    running.specs.some(
      (own) =>
        isDeepStrictEqual({ ...own, version: spec.version, agents: spec.agents }, spec) &&
        (!own.agents || spec.agents?.every((glob) => own.agents?.includes(glob))),
    );
  if (!listed.specs.every((spec) => spec.shadow || isKept(spec))) return false;

  const present = await rollCall(connection, running.address);
  const serves = ({ digest }: ServiceManifest) =>
    present.some(({ manifestDigest, draining }) => manifestDigest === digest && !draining);
  return serves(running) && !serves(listed);
}
