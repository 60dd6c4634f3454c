import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { freePort, type LocalNats, startNats } from 'hookbus/testing';
import { vi } from 'vitest';
import { Proxy } from '../../chaos/src/rig/proxy.js';

/** A cluster whose every route goes through a proxy, so that a test can cut one server off from the others. */
export async function startNodes(count: number, onTestFinished, config = '') {
  const ports = await Promise.all(Array.from({ length: count + 1 }, freePort));
  const pairs = ports.flatMap((_, from) => ports.flatMap((__, to) => (from === to ? [] : [{ from, to }])));
  const routes = await Promise.all(
    pairs.map(async (pair) => ({ ...pair, proxy: await Proxy.start([ports[pair.to]]) })),
  );
  // Servers tell each other where to find them, which would lead around the proxies.
  const deadEnd = await Proxy.start([ports[0]]);
  deadEnd.cut();
  const nodes: LocalNats[] = [];
  onTestFinished(async () => {
    for (const { proxy } of [...routes, { proxy: deadEnd }]) proxy.close();
    await Promise.all(nodes.map((node) => node.stop()));
  });

  async function start(index: number) {
    const peers = routes.filter(({ from, to }) => from === index && to < Math.max(count, index));
    const urls = peers.map(({ proxy }) => `nats://127.0.0.1:${proxy.ports[0]}`);
    const cluster = `name: test, listen: "127.0.0.1:${ports[index]}", advertise: "127.0.0.1:${deadEnd.ports[0]}"`;
    nodes[index] = await startNats({
      config: `server_name: n${index}\ncluster { ${cluster}, no_advertise: true, routes: ${JSON.stringify(urls)} }\n${config}`,
    });
  }

  await Promise.all(Array.from({ length: count }, (_, index) => start(index)));
  await vi.waitFor(() => placeStream(nodes[0].url, count), { timeout: 45_000, interval: 250 });
  return {
    nodes,
    /** Starts one more server. */
    grow: () => start(count),
    isolate: (index: number) => {
      for (const { from, to, proxy } of routes) if (from === index || to === index) proxy.cut();
    },
  };
}

async function placeStream(servers: string, replicas: number) {
  const nats = await connect({ servers });
  try {
    const { streams } = await jetstreamManager(nats, { checkAPI: false, timeout: 2000 });
    await streams.add({ name: 'ready', max_bytes: 1000, num_replicas: replicas });
    await streams.delete('ready');
  } finally {
    await nats.close();
  }
}
