import { type LocalNats, startNats } from 'hookbus/testing';
import type { ChainName } from './hook-bodies.js';
import type { HookHost } from './processes/hook-host.js';
import { type Child, heapBytes, startChild } from './processes/protocol.js';
import { hookbusWay } from './ways/hookbus.js';
import type { Way } from './ways/way.js';
import { fetchWay, grpcWay, natsWays, undiciWay } from './ways/webhooks.js';

type Host = Child<HookHost>;

export function startHosts(count: number, env?: Record<string, string>): Promise<Host[]> {
  return Promise.all(Array.from({ length: count }, () => startChild<HookHost>('./hook-host.js', env)));
}

/**
 * A real nats-server, four processes for hookbus's workers, and three for the rivals' servers. Apart, so that
 * neither is timed while it collects the other's garbage.
 */
export class Rig {
  readonly #opened: Way[] = [];
  #namespaces = 0;

  static async start(): Promise<Rig> {
    const nats = await startNats();
    const [hosts, rivalHosts] = await Promise.all([startHosts(4), startHosts(3)]);
    const endpoints = await Promise.all(
      rivalHosts.map((host, position) => host.call('serveWebhooks', nats.url, position)),
    );
    const rivals = {
      ...(await natsWays(nats.url)),
      undici: undiciWay(endpoints),
      fetch: fetchWay(endpoints),
      grpc: grpcWay(endpoints),
    };
    return new Rig(nats, hosts, rivalHosts, rivals);
  }

  private constructor(
    readonly nats: LocalNats,
    readonly hosts: readonly Host[],
    private readonly rivalHosts: readonly Host[],
    readonly rivals: Record<'floor' | 'json' | 'undici' | 'fetch' | 'grpc', Way>,
  ) {}

  newBus(): { servers: string; namespace: string } {
    return { servers: this.nats.url, namespace: `bench-${this.#namespaces++}` };
  }

  /** Serves a chain's three callbacks from three processes, on a bus of their own. */
  async serveChain(chain: ChainName, { copies = 1, hosts = this.hosts } = {}) {
    const bus = this.newBus();
    await Promise.all(
      hosts
        .slice(0, 3)
        .map((host, position) => host.call('serve', `hook-${position}`, { chain, position, copies }, bus)),
    );
    return bus;
  }

  async hookbusOn({ servers, namespace }: { servers: string; namespace: string }, name?: string): Promise<Way> {
    const way = await hookbusWay(servers, namespace, name);
    this.#opened.push(way);
    return way;
  }

  /** All that the hook processes have read and written on their sockets. */
  socketBytes(): Promise<number> {
    return sumOver([...this.hosts, ...this.rivalHosts], 'socketBytes');
  }

  async heaps(): Promise<{ agent: number; workers: number }> {
    return { workers: await sumOver(this.hosts, 'heapBytes'), agent: heapBytes() };
  }

  /** Takes one scenario's buses away before the next. */
  async reset(): Promise<void> {
    await Promise.all(this.#opened.splice(0).map((way) => way.close()));
    await Promise.all(this.hosts.map((host) => host.call('closeWorkers')));
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#opened, ...Object.values(this.rivals)].map((way) => way.close()));
    await Promise.all([...this.hosts, ...this.rivalHosts].map((host) => host.stop()));
    await this.nats.stop();
  }
}

async function sumOver(hosts: readonly Host[], command: 'socketBytes' | 'heapBytes'): Promise<number> {
  return (await Promise.all(hosts.map((host) => host.call(command)))).reduce((a, b) => a + b);
}
