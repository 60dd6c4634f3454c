import { sum } from '../measure.js';
import type { AgentHost } from '../processes/agent-host.js';
import type { HookHost } from '../processes/hook-host.js';
import type { BusAddress, Transport } from '../ways/way.js';
import { type HookKind, SERVICES } from '../work/hook-bodies.js';
import type { ProviderName } from '../work/providers.js';
import type { Child } from './child.js';
import type { Rig } from './rig.js';

/** The agent processes and the three services of one way, running and connected. */
export interface Contender {
  readonly name: string;
  readonly transport: Transport;
  readonly hooks: readonly HookKind[];
  readonly providers: readonly ProviderName[];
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
  const hostCount = transport === 'no hooks' ? 0 : replicas * SERVICES.length;
  const [agents, hosts] = await Promise.all([
    Promise.all(Array.from({ length: agentCount }, (_, index) => rig.agentHost(`${name} agent ${index}`, env))),
    Promise.all(Array.from({ length: hostCount }, (_, index) => rig.hookHost(`${name} hooks ${index}`, env))),
  ]);
  const addresses = await Promise.all(
    hosts.map((host, index) => host.call('serve', transport, index % SERVICES.length, hooks, bus)),
  );
  if (transport === 'bridge') {
    for (const [service, address] of addresses.entries()) {
      const bridge = await rig.hookHost(`${name} bridge ${service}`);
      await bridge.call('serveBridge', service, hooks[0] as 'modelCallback' | 'toolCallback', address, bus);
      hosts.push(bridge);
    }
  }
  await Promise.all(agents.map((agent) => agent.call('open', { transport, hooks, bus, addresses })));
  return { name, transport, hooks, providers: [], bus, hosts, agents: agents as unknown as Contender['agents'] };
}

interface Placement {
  /** In the agent's process, not each in a worker of its own. */
  readonly local?: boolean;
  readonly concurrency?: number;
  readonly target?: string;
}

/** An agent on a bus with these providers. One that is named twice gets two replicas. */
export async function startWithProviders(
  rig: Rig,
  name: string,
  providers: readonly ProviderName[],
  { local = false, ...options }: Placement = {},
): Promise<Contender> {
  const bus = rig.newBus();
  const serve = async (provider: ProviderName, index: number) => {
    const host = await rig.hookHost(`${name} hooks ${index}`);
    await host.call('serveProvider', provider, bus, options);
    return host;
  };
  const [agent, ...hosts] = await Promise.all([
    rig.agentHost(`${name} agent 0`),
    ...(local ? [] : providers).map(serve),
  ]);
  const transport = hosts.length > 0 ? 'hookbus' : 'no hooks';
  await agent.call('open', { transport, hooks: [], bus, addresses: [], local: local ? providers : [] });
  return { name, transport, hooks: [], providers, bus, hosts, agents: [agent] };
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
