import { type JetStreamManager, jetstreamManager, type StreamInfo } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { freePort, type LocalNats, startNats } from 'hookbus/testing';
import { until } from '../until.js';

const NAMES = ['nats-0', 'nats-1', 'nats-2'];

/** Three nats-servers. They end with this process, however it ends. */
export class Cluster {
  static async start(): Promise<Cluster> {
    const routePorts = await Promise.all(NAMES.map(freePort));
    const routes = JSON.stringify(routePorts.map((port) => `nats://127.0.0.1:${port}`));
    // Advertised addresses would lead clients around their proxies.
    const configOf = (name: string, index: number) => `
      server_name: ${name}
      cluster { name: chaos, listen: "127.0.0.1:${routePorts[index]}", routes: ${routes}, no_advertise: true }`;
    const cluster = new Cluster(await Promise.all(NAMES.map((name, at) => startNats({ config: configOf(name, at) }))));
    await cluster.whole();
    return cluster;
  }

  private constructor(readonly nodes: readonly LocalNats[]) {}

  get urls(): string[] {
    return this.nodes.map(({ url }) => url);
  }

  version(): Promise<string> {
    return this.#ask(async (_, version) => version);
  }

  /** The node that leads the stream whose name starts so. */
  async leaderOf(prefix: string): Promise<LocalNats> {
    const stream = (await this.#streams()).find(({ config }) => config.name.startsWith(prefix));
    const node = this.nodes[NAMES.indexOf(stream?.cluster?.leader ?? '')];
    if (!node) throw new Error(`No node leads ${prefix}.`);
    return node;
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
