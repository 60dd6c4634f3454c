import type { Connection } from '../connection.js';
import { covers, type ServiceManifest } from '../wire/manifest.js';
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
  if (!covers(running, listed)) return false;

  const present = await rollCall(connection, running.address);
  const serves = ({ digest }: ServiceManifest) =>
    present.some(({ manifestDigest, draining }) => manifestDigest === digest && !draining);
  return serves(running) && !serves(listed);
}
