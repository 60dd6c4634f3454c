import { Agent } from 'hookbus/agent';
import type { Host } from '../behaviour.js';

/** Our loop, with every hook in its own process. */
export const localHost: Host = {
  remote: false,
  async install(behaviour, probe) {
    const providers = behaviour.providers(probe);
    return { newAgent: (options) => new Agent({ ...options, hooks: [...(options.hooks ?? []), ...providers] }) };
  },
};
