import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { BeforeModelCallEvent, BeforeToolCallEvent, type HookRegistry } from 'hookbus';
import { serveHooks, type WorkerOptions } from 'hookbus/bus';
import { bridgeProvider, Endpoint } from 'hookbus/internal/bridge';
import { startTelemetry } from 'hookbus/telemetry/sdk';
import { obey } from '../rig/child.js';
import { instruments } from '../rig/instruments.js';
import type { BusAddress, Transport } from '../ways/way.js';
import { serveEcho, serveGrpc, serveHttp } from '../ways/webhook-servers.js';
import { BODIES, type HookKind } from '../work/hook-bodies.js';
import { makeProvider, type ProviderName } from '../work/providers.js';

/** A process that serves hooks, in whichever way it is told to. */

const sockets: Socket[] = [];
for (const channel of ['net.client.socket', 'net.server.socket']) {
  subscribe(channel, (message) => sockets.push((message as { socket: Socket }).socket));
}
const serving: { close(): unknown }[] = [];
let hookCalls = 0;

function run(kind: HookKind, service: number, event: unknown): object {
  hookCalls++;
  return BODIES[kind](service, event as never);
}

const commands = {
  ...instruments,
  hookCalls: () => hookCalls,
  socketBytes: () => sockets.reduce((total, socket) => total + socket.bytesRead + (socket.bytesWritten ?? 0), 0),

  /** Serves one of the three services, and gives its address. */
  async serve(transport: Transport, service: number, hooks: readonly HookKind[], bus: WorkerOptions): Promise<string> {
    if (transport === 'hookbus') {
      const registerHooks = (registry: HookRegistry) => {
        for (const kind of hooks) {
          const body = (event: unknown) => void run(kind, service, event);
          if (kind === 'toolGuard') registry.addGuard(BeforeToolCallEvent, body);
          else registry.addCallback(kind === 'toolCallback' ? BeforeToolCallEvent : BeforeModelCallEvent, body);
        }
      };
      serving.push(await serveHooks({ name: `service-${service}`, priority: service, registerHooks }, bus));
      return '';
    }
    const answer = (kind: string, json: string) => JSON.stringify(run(kind as HookKind, service, JSON.parse(json)));
    const listener = await (transport === 'bare NATS'
      ? serveEcho(String(bus.servers), () => hookCalls++)
      : transport === 'gRPC'
        ? serveGrpc(hooks, answer)
        : serveHttp(answer));
    serving.push(listener);
    return listener.address;
  },

  /** Puts the endpoint of one of the three services on the bus. */
  async serveBridge(service: number, kind: 'modelCallback' | 'toolCallback', address: string, bus: WorkerOptions) {
    const endpoint = new Endpoint(`http://${address}/${kind}`, undefined);
    const event = [(kind === 'modelCallback' ? BeforeModelCallEvent : BeforeToolCallEvent).name];
    const settings = { name: `service-${service}`, kind: 'callback', event, priority: service } as const;
    serving.push(await serveHooks(bridgeProvider(endpoint, settings), bus));
  },

  async serveProvider(
    name: ProviderName,
    nats: BusAddress,
    { target, concurrency }: { target?: string; concurrency?: number },
  ) {
    const provider = makeProvider(name, { nats, target, count: () => void hookCalls++ });
    serving.push(await serveHooks(provider, { ...nats, concurrency }), { close: () => provider.close?.() });
  },

  async close() {
    for (const server of serving.splice(0)) await server.close();
  },
};

export type HookHost = typeof commands;

await startTelemetry({ serviceName: 'bench-hooks' });
obey(commands);
