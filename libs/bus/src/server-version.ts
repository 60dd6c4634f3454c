import type { ServerInfo } from '@nats-io/transport-node';
import { SetupError } from 'hookbus';
import type { Role } from './account-layout.js';

/** What a connection has reached. */
interface Reached {
  readonly server: ServerInfo;
  readonly role: Role | undefined;
  readonly isClustered: boolean;
}

/** Whether the server is from before 2.12. */
export function isOldServer({ server }: Pick<Reached, 'server'>): boolean {
  return /^(1\.|2\.(\d|1[01])\.)/.test(server.version);
}

/** Old clusters can lose acknowledged writes, and some old servers let one account purge another's streams. */
export function checkVersion(connection: Reached): void {
  const use = connection.role ? 'confinement' : connection.isClustered ? 'a cluster' : undefined;
  if (!use || !isOldServer(connection)) return;
  throw new SetupError(
    `For ${use}, hookbus needs nats-server 2.12 or later, and this one is ${connection.server.version}. Upgrade NATS.`,
  );
}
