/** `hookbus/internal/gateway/mcp`: a gateway that puts the traffic between an MCP client and a server under hooks. */

export { type GatewayOptions, readGateway } from './gateway.js';
export { serveOverHttp } from './serve-http.js';
export { serveOverStdio } from './serve-stdio.js';
