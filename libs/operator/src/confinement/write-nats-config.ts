import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import { SetupError } from 'hookbus';
import type { Role } from 'hookbus/internal/bus/connection';
import { formatCredentials, seedIn } from 'hookbus/internal/bus/connection';
import { accountsFor } from './accounts.js';
import { readPlan } from './plan.js';

/**
 * By default JetStream syncs every two minutes, so a power cut loses writes that it has acknowledged, such as a new
 * guard or an order. Of two blocks with the same name nats-server keeps only the last, so a `jetstream` block here
 * would replace the user's, and move the store, or be replaced by it. Blocks whose names differ in case all apply.
 */
const SYNC_EVERY_WRITE = `# Every write reaches the disk before it is acknowledged. Spelled this way, the block adds to your own "jetstream"
# block, and neither replaces the other.
JetSTREAM { sync_interval: always }`;

export interface NatsConfigFiles {
  /** For nats-server. It holds no secret. */
  readonly config: string;
  readonly credentials: readonly { readonly file: string; readonly isNew: boolean }[];
}

/** Writes a server configuration that confines each team, and everyone's credentials. Keys that are there are kept. */
export async function writeNatsConfig(
  given: unknown,
  { directory, source = 'The list of agents and teams' }: { directory: string; source?: string },
): Promise<NatsConfigFiles> {
  const plan = readPlan(source, given);
  const [operator, agents, teams] = await Promise.all([
    userOf(directory, 'operator'),
    Promise.all(plan.agents.map((name) => userOf(directory, 'agent', name))),
    Promise.all(plan.teams.map(({ name }) => userOf(directory, 'team', name))),
  ]);
  const users = [operator, ...agents, ...teams];
  const twin = users.find(({ key }, index) => users.findIndex((other) => other.key === key) < index);
  if (twin) throw new SetupError(`${twin.file} has the same key as another file there. Delete the copy.`);

  await mkdir(directory, { recursive: true });
  for (const { file, role, seed } of users) await replace(file, formatCredentials(role, plan.namespace, seed), 0o600);
  const accounts = accountsFor(plan, {
    operator: operator.key,
    agents: agents.map(({ key }) => key),
    teams: new Map(teams.map(({ name, key }) => [name, key])),
  });
  const config = join(directory, 'accounts.conf');
  const notice = '# Written by "hookbus nats-config", which overwrites it. Include it from your own configuration.';
  await replace(
    config,
    `${notice}\n\n${SYNC_EVERY_WRITE}\n\naccounts: ${JSON.stringify(accounts, undefined, 2)}\n`,
    0o644,
  );
  return { config, credentials: users.map(({ file, isNew }) => ({ file, isNew })) };
}

async function userOf(directory: string, role: Role, name = '') {
  const file = join(directory, name ? `${role}-${name}.creds` : `${role}.creds`);
  const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  const isNew = typeof text !== 'string';
  const seed = isNew ? nkeys.createUser().getSeed() : seedIn(text);
  if (!seed) throw new SetupError(`${file} holds no key that can be read. Restore it, or delete it to get a new key.`);
  return { file, role, name, isNew, seed, key: nkeys.fromSeed(seed).getPublicKey() };
}

/** By a new file, so that the mode holds from the first byte and an interruption loses no key. */
async function replace(file: string, text: string, mode: number): Promise<void> {
  const draft = `${file}.new`;
  await rm(draft, { force: true });
  await writeFile(draft, text, { mode, flag: 'wx' });
  await rename(draft, file);
}
