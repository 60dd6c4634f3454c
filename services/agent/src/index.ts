/** `hookbus/server`: an agent as a gRPC service. */

export { type AgentDefinition, type AgentOverrides, type AgentTemplate, openDefinition } from './definition.js';
export { isLoopback } from './security/loopback.js';
export { checkSecurity, type SecurityOptions } from './security/options.js';
export { type AgentServer, type ServeOptions, serveAgent } from './serve-agent.js';
export { fromWireMessage } from './wire/content.js';
