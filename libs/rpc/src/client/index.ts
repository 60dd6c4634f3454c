/** `hookbus/internal/rpc/client`: calls an agent service over gRPC. */

export { AgentClient } from './agent-client.js';
export { CallError } from './call-error.js';
export type { ClientFlags } from './credentials.js';
