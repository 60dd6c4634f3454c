import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { BeforeModelCallEvent, BeforeToolCallEvent, type HookRegistry } from 'hookbus';
import { serveHooks, type Worker } from 'hookbus/bus';
import { startTelemetry } from 'hookbus/telemetry/sdk';
import { CHAINS, type ChainName } from '../hook-bodies.js';
import { heapBytes, obey } from './protocol.js';
import { serveWebhooks } from './webhook-servers.js';

/** A process that serves hooks, in whichever ways it is told to. */

export type Hooks =
  { chain: ChainName; position: number; copies?: number } | { guardsOf20Ms: number } | { unmatched: number };

const sockets: Socket[] = [];
for (const channel of ['net.client.socket', 'net.server.socket']) {
  subscribe(channel, (message) => sockets.push((message as { socket: Socket }).socket));
}
const workers: Worker[] = [];

function register(registry: HookRegistry, hooks: Hooks): void {
  if ('guardsOf20Ms' in hooks) {
    for (let count = 0; count < hooks.guardsOf20Ms; count++) registry.addGuard(BeforeToolCallEvent, () => delay(20));
  } else if ('unmatched' in hooks) {
    for (let count = 0; count < hooks.unmatched; count++) {
      registry.addCallback(BeforeToolCallEvent, () => process.exit(1), { tools: [`other_${count}_*`] });
    }
  } else {
    const { chain, position, copies = 1 } = hooks;
    const body = CHAINS[chain][position] as (event: unknown) => unknown;
    for (let count = 0; count < copies; count++) {
      registry.addCallback(chain === 'tool' ? BeforeToolCallEvent : BeforeModelCallEvent, body, { priority: position });
    }
  }
}

const commands = {
  serveWebhooks,
  async serve(name: string, hooks: Hooks, options: { servers: string; namespace: string; concurrency?: number }) {
    workers.push(await serveHooks({ name, registerHooks: (registry) => register(registry, hooks) }, options));
  },
  async closeWorkers() {
    await Promise.all(workers.splice(0).map((worker) => worker.close()));
  },
  socketBytes: () => sockets.reduce((total, socket) => total + socket.bytesRead + (socket.bytesWritten ?? 0), 0),
  heapBytes,
};

export type HookHost = typeof commands;

await startTelemetry({ serviceName: 'bench-hooks' });
obey(commands);
