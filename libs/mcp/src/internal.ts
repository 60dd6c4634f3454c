/** `hookbus/internal/mcp`: what the gateway shares with `mcpTools`, so that hooks see a server alike through both. */

export { HttpLink } from './http-link.js';
export { type Link, MAX_MESSAGE_BYTES, NotDelivered } from './link.js';
export { hasLostDigits } from './numbers.js';
export { labelOf, type McpOptions, readSettings, type Settings } from './options.js';
export { blocksOf, onlyWraps } from './result.js';
export { StdioLink } from './stdio-link.js';
export { offersOf } from './tool-list.js';
