import { type ConnectionOptions, connect, errors, type NatsConnection } from '@nats-io/transport-node';

/** More than a cluster has nodes, with several addresses for each. */
const MAX_FIRST_LOGINS = 32;

/**
 * Like `connect`, but it ends when a cluster refuses the first login. With `ignoreAuthErrorAbort`, the client drops a
 * server that refuses it and learns of that server again from the next one's greeting, so it would go round the cluster
 * for ever, with no pause.
 */
export async function connectOrGiveUp(options: ConnectionOptions): Promise<NatsConnection> {
  let loginsLeft = MAX_FIRST_LOGINS;
  let lastRefusal: Error | undefined;
  // The client calls each authenticator for every login, and closes when one throws.
  const countLogin = () => {
    if (loginsLeft-- > 0) return;
    lastRefusal = new errors.AuthorizationError('every server refused the login');
    throw lastRefusal;
  };
  const authenticator = [options.authenticator ?? [], countLogin].flat();
  const nats = await connect({ ...options, authenticator }).catch((error: unknown) => {
    throw lastRefusal ?? error;
  });
  loginsLeft = Infinity;
  return nats;
}
