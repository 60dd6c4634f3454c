import { sum } from '../measure.js';
import type { AgentHost } from '../processes/agent-host.js';
import type { HookHost } from '../processes/hook-host.js';
import type { BusAddress, Transport } from '../ways/way.js';
import { type HookKind, SERVICES } from '../work/hook-bodies.js';
import type { Child } from './child.js';
import type { Rig } from './rig.js';

/** The agent processes and the three services of one way, running and connected. */
export interface Contender {
  readonly name: string;
  readonly transport: Transport;
  readonly hooks: readonly HookKind[];
  readonly bus: BusAddress;
  readonly agents: readonly [Child<AgentHost>, ...Child<AgentHost>[]];
  readonly hosts: readonly Child<HookHost>[];
}

export interface Topology {
  readonly name?: string;
  readonly agents?: number;
  /** Of each service. */
  readonly replicas?: number;
  readonly env?: NodeJS.ProcessEnv;
}

export async function startContender(
  rig: Rig,
  transport: Transport,
  hooks: readonly HookKind[],
  { name = transport, agents: agentCount = 1, replicas = 1, env }: Topology = {},
): Promise<Contender> {
  const bus = rig.newBus();
  const hostCount = transport === 'no hooks' || hooks.length === 0 ? 0 : replicas * SERVICES.length;
  const [agents, hosts] = await Promise.all([
    Promise.all(Array.from({ length: agentCount }, (_, index) => rig.agentHost(`${name} agent ${index}`, env))),
    Promise.all(Array.from({ length: hostCount }, (_, index) => rig.hookHost(`${name} hooks ${index}`, env))),
  ]);
  const addresses = await Promise.all(
    hosts.map((host, index) => host.call('serve', transport, index % SERVICES.length, hooks, bus)),
  );
  await Promise.all(agents.map((agent) => agent.call('open', { transport, hooks, bus, addresses })));
  return { name, transport, hooks, bus, hosts, agents: agents as unknown as Contender['agents'] };
}

/** Running totals. nats-server's own CPU time is in none of them. */
export async function usageOf({ agents, hosts }: Contender) {
  const ofHosts = async (command: 'cpuMs' | 'socketBytes' | 'hookCalls') =>
    sum(await Promise.all(hosts.map((host) => host.call(command))));
  return {
    agentCpuMs: sum(await Promise.all(agents.map((agent) => agent.call('cpuMs')))),
    hooksCpuMs: await ofHosts('cpuMs'),
    bytes: await ofHosts('socketBytes'),
    hookCalls: await ofHosts('hookCalls'),
  };
}
