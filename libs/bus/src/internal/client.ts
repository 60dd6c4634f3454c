/** `hookbus/internal/bus/client`: the agent's side of the bus. */

export { type BusOptions, joinAsAgent, RemoteHooks } from '../client/remote-hooks.js';
