/** `hookbus/internal/bus/connection`: the connection to NATS, its options and its credentials. */

export { catalogApiPrefix, catalogBucket, ownedSubject, type Role, teamApiPrefix } from '../account-layout.js';
export { withEnvironment } from '../connect-environment.js';
export { type ConnectOptions, connectOptionsSchema } from '../connect-options.js';
export { Connection } from '../connection.js';
export { type Credentials, formatCredentials, readCredentials, seedIn } from '../credentials.js';
