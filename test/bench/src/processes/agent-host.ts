import { startTelemetry } from 'hookbus/telemetry/sdk';
import { hookbusWay } from '../ways/hookbus.js';
import type { Way } from '../ways/way.js';
import type { Workload } from '../workloads.js';
import { obey } from './protocol.js';

/** An agent in a process of its own, since tracing is on or off for a whole process. */

let way: Way | undefined;

const commands = {
  async connect(servers: string, namespace: string) {
    way = await hookbusWay(servers, namespace);
  },
  run: (workload: Omit<Workload, 'toolOutputs'>) => (way as Way).run({ ...workload, toolOutputs: new Map() }),
};

export type AgentHost = typeof commands;

await startTelemetry({ serviceName: 'bench-agent' });
obey(commands);
