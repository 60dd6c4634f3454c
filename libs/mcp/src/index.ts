/** `hookbus/mcp`: the tools of an MCP server, for an agent. */

export { type McpTools, mcpTools } from './mcp-tools.js';
export type { McpOptions } from './options.js';
