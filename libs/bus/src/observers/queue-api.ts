import { type JetStreamManager, jetstreamManager } from '@nats-io/jetstream';
import { errors } from '@nats-io/transport-node';
import { ownedSubject, teamApiPrefix } from '../account-layout.js';
import type { Connection } from '../connection.js';

/**
 * The JetStream API of the account that holds a service's queues. The server is asked each time,
 * so that a team can be added without a word to the agents. Storing an event doesn't come this way.
 */
export async function queueApi(connection: Connection, service: string): Promise<JetStreamManager> {
  const { nats, manager, namespace, role } = connection;
  if (role === undefined || role === 'team') return manager;
  const options = manager.getOptions();
  try {
    await nats.request(ownedSubject(namespace, service), undefined, { timeout: options.timeout as number });
  } catch (error) {
    if (error instanceof errors.RequestError && error.isNoResponders()) return manager;
    throw error;
  }
  return jetstreamManager(nats, { ...options, checkAPI: false, apiPrefix: teamApiPrefix(namespace, service) });
}
