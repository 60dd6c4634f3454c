/** `hookbus/server`: an agent as a service, over gRPC and HTTP. */

export { fromWireMessage } from 'hookbus/internal/rpc/content';
export { type AgentDefinition, type AgentOverrides, type AgentTemplate, openDefinition } from './definition.js';
export { checkSecurity, type SecurityOptions } from './security/options.js';
export { type AgentServer, type ServeOptions, serveAgent } from './serve-agent.js';
