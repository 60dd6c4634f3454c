import { freezeAgent, killAgent, plantedBypass, plantedLeak, rollAgents } from './agents.js';
import { flood } from './flood.js';
import { fullStore } from './full-store.js';
import { loseLeader, loseNode, restartNats, wipeInRollOut, wipeNats } from './nats.js';
import { cutConnections, delayConnections } from './network.js';
import { partition } from './partition.js';
import { crashRollOut, deploy, restartOldPod } from './releases.js';
import { twoFaults } from './two-faults.js';
import { blockHook, freezeWorker, killAndFreeze, killWorker, loseGuard, rollWorkers, slowWorker } from './workers.js';

/** Any of these can overlap with any of the next group. */
const OF_PROCESSES = {
  'kill-worker': killWorker,
  'freeze-worker': freezeWorker,
  'block-hook': blockHook,
  'roll-workers': rollWorkers,
  deploy,
  'crash-roll-out': crashRollOut,
  'restart-old-pod': restartOldPod,
  'freeze-agent': freezeAgent,
  'roll-agents': rollAgents,
};

const OF_NATS = {
  'lose-node': loseNode,
  'lose-leader': loseLeader,
  'restart-nats': restartNats,
  'cut-connections': cutConnections,
  'delay-connections': delayConnections,
};

export const FAULTS = {
  ...OF_PROCESSES,
  ...OF_NATS,
  'slow-worker': slowWorker,
  'lose-guard': loseGuard,
  flood,
  'kill-agent': killAgent,
  partition,
  'full-store': fullStore,
  'wipe-nats': wipeNats,
  'wipe-in-roll-out': wipeInRollOut,
  'kill-and-freeze': killAndFreeze,
  'two-faults': twoFaults(OF_PROCESSES, OF_NATS),
  'planted-bypass': plantedBypass,
  'planted-leak': plantedLeak,
};

export type FaultName = keyof typeof FAULTS;

export const DEFAULT_FAULTS = (Object.keys(FAULTS) as FaultName[]).filter((name) => !name.startsWith('planted-'));
