/** `hookbus/internal/bridge`: an HTTP endpoint as a hook provider. */

export type { BridgeSettings } from './bridge-provider.js';
export { bridgeProvider } from './bridge-provider.js';
export { Endpoint } from './endpoint.js';
