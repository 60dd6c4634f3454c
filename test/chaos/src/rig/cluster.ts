import { type JetStreamManager, jetstreamManager, type StreamInfo } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { freePort, type LocalNats, startNats } from 'hookbus/testing';
import { until } from '../until.js';
import { Proxy } from './proxy.js';

const NAMES = ['nats-0', 'nats-1', 'nats-2'];
const CATALOG = 'KV_hookbus-default';

/** The way by which one node reaches another. */
interface Route {
  readonly from: number;
  readonly to: number;
  readonly proxy: Proxy;
}

/** Three nats-servers, which reach each other only through proxies. They end with this process, however it ends. */
export class Cluster {
  /** Without a size, each node's store may grow as far as NATS's default allows. */
  static async start(storeSize?: string): Promise<Cluster> {
    const ports = await Promise.all(NAMES.map(freePort));
    const routes: Route[] = [];
    for (const from of NAMES.keys()) {
      for (const [to, port] of ports.entries())
        if (to !== from) routes.push({ from, to, proxy: await Proxy.start([port]) });
    }
    // Nodes tell each other of their peers' addresses, which would lead around the proxies. So they name one that is cut.
    const deadEnd = await Proxy.start(ports.slice(0, 1));
    deadEnd.cut();

    const configOf = (name: string, index: number) => {
      const others = routes.flatMap(({ from, proxy }) => (from === index ? proxy.ports : []));
      return `
        server_name: ${name}
        ${storeSize ? `jetstream { max_file_store: ${storeSize} }` : ''}
        cluster {
          name: chaos
          listen: "127.0.0.1:${ports[index]}"
          routes: ${JSON.stringify([ports[index], ...others].map((port) => `nats://127.0.0.1:${port}`))}
          advertise: "127.0.0.1:${deadEnd.ports[0]}"
          no_advertise: true
        }`;
    };
    const nodes = await Promise.all(NAMES.map((name, at) => startNats({ config: configOf(name, at) })));
    const cluster = new Cluster(nodes, routes, deadEnd);
    await cluster.whole();
    return cluster;
  }

  private constructor(
    readonly nodes: readonly LocalNats[],
    private readonly routes: readonly Route[],
    private readonly deadEnd: Proxy,
  ) {}

  get urls(): string[] {
    return this.nodes.map(({ url }) => url);
  }

  version(): Promise<string> {
    return this.#ask(async (_, version) => version);
  }

  catalogLeader(): Promise<LocalNats> {
    return this.leaderOf(CATALOG);
  }

  /** The node that leads the stream whose name starts so. */
  async leaderOf(prefix: string): Promise<LocalNats> {
    const stream = (await this.#streams()).find(({ config }) => config.name.startsWith(prefix));
    const node = this.nodes[NAMES.indexOf(stream?.cluster?.leader ?? '')];
    if (!node) throw new Error(`No node leads ${prefix}.`);
    return node;
  }

  /** Cuts a node off from the others until `heal()`. Its clients stay connected. */
  isolate(node: LocalNats): void {
    const index = this.nodes.indexOf(node);
    for (const { from, to, proxy } of this.routes) if (from === index || to === index) proxy.silence();
  }

  heal(): void {
    for (const { proxy } of this.routes) proxy.mend();
  }

  /** Waits until each stream has a leader and two followers that have caught up. */
  whole(): Promise<void> {
    return until('NATS to have three current copies of each stream', async () => {
      for (const { config, cluster } of await this.#streams()) {
        if (!cluster?.leader || cluster.replicas?.filter(({ current }) => current).length !== 2)
          throw new Error(`${config.name} has ${JSON.stringify(cluster)}`);
      }
      return true;
    });
  }

  async stop(): Promise<void> {
    await Promise.all(this.nodes.map((node) => node.stop()));
    for (const { proxy } of this.routes) proxy.close();
    this.deadEnd.close();
  }

  #streams(): Promise<StreamInfo[]> {
    return this.#ask((manager) => manager.streams.list().next());
  }

  async #ask<T>(question: (manager: JetStreamManager, version: string) => Promise<T>): Promise<T> {
    const nats = await connect({ servers: this.urls, reconnect: false });
    try {
      return await question(await jetstreamManager(nats, { checkAPI: false, timeout: 1000 }), nats.info?.version ?? '');
    } finally {
      await nats.close();
    }
  }
}
