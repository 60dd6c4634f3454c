import { isDeepStrictEqual } from 'node:util';
import type { HookSpec } from 'hookbus/host';
import type { Connection } from '../connection.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { rollCall } from './roll-call.js';

/**
 * Whether a running version should take the catalog back from one that has no replica left. Agents
 * don't call a service whose listed hooks are all shadowed, so they would never learn of the rollback.
 */
export async function wasRolledBack(
  connection: Connection,
  listed: ServiceManifest,
  running: ServiceManifest,
): Promise<boolean> {
  if (listed.digest === running.digest) return false;
  // The listed version may only have crashed, and then its hooks must go on binding.
  const isKept = (spec: HookSpec) =>
    running.specs.some((own) => isDeepStrictEqual({ ...own, version: spec.version }, spec));
  if (!listed.specs.every((spec) => spec.shadow || isKept(spec))) return false;

  const present = await rollCall(connection, running.service);
  const serves = ({ digest }: ServiceManifest) =>
    present.some(({ manifestDigest, draining }) => manifestDigest === digest && !draining);
  return serves(running) && !serves(listed);
}
