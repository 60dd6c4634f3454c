import { SetupError } from 'hookbus';
import { isExecutable } from '../executable.js';
import { fetchServer, type ServerSource } from './fetch-server.js';
import { cachedServerPath, cachedServers, failedRecently, failureNotePath, noteFailure } from './server-cache.js';
import { CURRENT_VERSION, compareVersions, versionOf } from './server-version.js';

/** What this machine has to get a nats-server from. */
export interface ServerChoices {
  readonly installed: string | undefined;
  /** Each gives `CURRENT_VERSION`. */
  readonly sources: readonly ServerSource[];
  /** Gives a release of any age. */
  readonly lastResort: ServerSource | undefined;
}

interface Server {
  readonly path: string;
  readonly version: string;
}

const INSTALL_ADVICE =
  'install it ("brew install nats-server", or from https://nats.io/download), and put it on your PATH or set HOOKBUS_NATS_SERVER to its path';

/** Resolves with the path of a current server if one can be had, and otherwise of the newest that can. */
export async function chooseServer({ installed, sources, lastResort }: ServerChoices): Promise<string> {
  const own = await newestOf(installed ? [installed] : []);
  if (own && compareVersions(own.version, CURRENT_VERSION) >= 0) return own.path;
  const current = cachedServerPath(CURRENT_VERSION);
  if (isExecutable(current)) return current;

  const newestAtHand = async () => newestOf([...(own ? [own.path] : []), ...(await cachedServers())]);
  let older = await newestAtHand();
  if (older && (await failedRecently(sources))) return older.path;

  const problems: string[] = [];
  const noteProblem = ({ message }: Error) => void problems.push(message);
  await fetchServer(current, sources).catch(noteProblem);
  if (isExecutable(current)) return current;

  if (!older && lastResort) {
    await fetchServer(cachedServerPath('debian'), [lastResort]).catch(noteProblem);
    older = await newestAtHand();
  }
  const failure = [`Fetching nats-server ${CURRENT_VERSION} failed.`, ...problems].join('\n');
  if (!older) throw new SetupError(`${failure}\nPlease ${INSTALL_ADVICE}.`);

  await noteFailure(sources);
  process.stderr.write(
    `${failure}\nUsing nats-server ${older.version} from ${older.path}. The next try is in a day, or when you delete ${failureNotePath()}.\n`,
  );
  return older.path;
}

async function newestOf(paths: readonly string[]): Promise<Server | undefined> {
  const servers = await Promise.all(paths.map(async (path) => ({ path, version: await versionOf(path) })));
  return servers
    .filter((server): server is Server => server.version !== undefined)
    .sort((a, b) => compareVersions(b.version, a.version))[0];
}
