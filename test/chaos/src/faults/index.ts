import { freezeAgent, killAgent, plantedBypass, rollAgents } from './agents.js';
import { flood } from './flood.js';
import { loseLeader, loseNode, restartNats, wipeNats } from './nats.js';
import { cutConnections, delayConnections } from './network.js';
import { deploy, freezeWorker, killWorker, loseGuard, rollWorkers, slowWorker } from './workers.js';

export const FAULTS = {
  'kill-worker': killWorker,
  'freeze-worker': freezeWorker,
  'slow-worker': slowWorker,
  'roll-workers': rollWorkers,
  deploy,
  'lose-guard': loseGuard,
  flood,
  'kill-agent': killAgent,
  'freeze-agent': freezeAgent,
  'roll-agents': rollAgents,
  'lose-node': loseNode,
  'lose-leader': loseLeader,
  'restart-nats': restartNats,
  'wipe-nats': wipeNats,
  'cut-connections': cutConnections,
  'delay-connections': delayConnections,
  'planted-bypass': plantedBypass,
};

export type FaultName = keyof typeof FAULTS;

export const DEFAULT_FAULTS = (Object.keys(FAULTS) as FaultName[]).filter((name) => name !== 'planted-bypass');
