import type { Host } from '../behaviour.js';
import { newStrandsAgent, StrandsSubject } from './strands-agent.js';
import { STRANDS_SHORTFALLS } from './strands-shortfalls.js';

/** A Strands agent, with every hook in the agent's process. */
export const strandsHost: Host = {
  remote: false,
  unmet: STRANDS_SHORTFALLS,
  async install(behaviour, probe) {
    const providers = behaviour.providers(probe);
    return {
      newAgent: (options) =>
        new StrandsSubject(newStrandsAgent({ ...options, hooks: [...(options.hooks ?? []), ...providers] })),
    };
  },
};
