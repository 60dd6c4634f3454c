import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { BeforeModelCallEvent, BeforeToolCallEvent, type HookRegistry } from 'hookbus';
import { serveHooks, type WorkerOptions } from 'hookbus/bus';
import { startTelemetry } from 'hookbus/telemetry/sdk';
import { obey } from '../rig/child.js';
import { instruments } from '../rig/instruments.js';
import type { Transport } from '../ways/way.js';
import { serveEcho, serveGrpc, serveHttp } from '../ways/webhook-servers.js';
import { BODIES, type HookKind, type ToolCall } from '../work/hook-bodies.js';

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

/** Services that only hookbus runs. */
const PROVIDERS = {
  guardsOf20Ms(registry: HookRegistry, count: number) {
    const guard = () => delay(20).then(() => void hookCalls++);
    for (let added = 0; added < count; added++) registry.addGuard(BeforeToolCallEvent, guard, { history: true });
  },
  forOtherTools(registry: HookRegistry, count: number) {
    const mustNotRun = ({ toolUse }: ToolCall) => {
      throw new Error(`A hook for other tools was called for ${toolUse.name}.`);
    };
    for (let added = 0; added < count; added++) {
      registry.addCallback(BeforeToolCallEvent, mustNotRun, { tools: [`other_${added}_*`] });
    }
  },
};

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

  async serveProvider(name: string, provider: keyof typeof PROVIDERS, count: number, options: WorkerOptions) {
    serving.push(
      await serveHooks({ name, registerHooks: (registry) => PROVIDERS[provider](registry, count) }, options),
    );
  },

  async close() {
    await Promise.all(serving.splice(0).map((server) => server.close()));
  },
};

export type HookHost = typeof commands;

await startTelemetry({ serviceName: 'bench-hooks' });
obey(commands);
