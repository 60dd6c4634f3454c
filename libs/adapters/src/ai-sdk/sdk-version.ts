import manifest from 'ai/package.json' with { type: 'json' };
import { SetupError } from 'hookbus';

/**
 * The peer range takes any `ai`, or npm would refuse hookbus to a project that has another and never uses this host.
 * The files here import it as a namespace, since a name that it lacks would fail the import before this check.
 */

const OLDEST_BY_MAJOR = ['6.0.347', '7.1.5'];

export function checkSdkVersion(version: string = manifest.version): void {
  const oldest = OLDEST_BY_MAJOR.find((known) => Number.parseInt(known, 10) === Number.parseInt(version, 10));
  if (oldest && version.localeCompare(oldest, 'en', { numeric: true }) >= 0) return;
  const ranges = OLDEST_BY_MAJOR.map((known) => `^${known}`).join(' or ');
  throw new SetupError(`hookbus/ai-sdk can't guard version ${version} of the "ai" package. Install ${ranges}.`);
}
