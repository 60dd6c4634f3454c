import type { HookProvider } from 'hookbus';
import { type Bus, connectBus } from 'hookbus/bus';
import type { HookKind, ModelCall, ToolCall } from '../work/hook-bodies.js';
import { makeProvider, type ProviderName } from '../work/providers.js';
import { CLIENTS, type Client, connectEchoes } from './webhook-clients.js';

type Webhooks = keyof typeof CLIENTS;
export type Transport = 'no hooks' | 'hookbus' | 'bridge' | 'bare NATS' | Webhooks;

export interface BusAddress {
  readonly servers: string;
  readonly namespace: string;
}

export interface WayOptions {
  readonly transport: Transport;
  /** The hooks that each of the three services has. */
  readonly hooks: readonly HookKind[];
  /** Every way stores its conversations here. */
  readonly bus: BusAddress;
  /** Where a rival's services listen. */
  readonly addresses: readonly string[];
  /** To run in the agent's own process. */
  readonly local?: readonly ProviderName[];
}

/** One way for an agent to reach hooks in other processes: the bus, or calls before its model and its tool. */
export interface Way {
  readonly sessions: Bus['sessions'];
  /** The hooks whose marks the model and the tool must find. */
  readonly marks: readonly HookKind[];
  readonly providers: readonly HookProvider[];
  readonly bus?: Bus;
  readonly beforeModel?: (call: ModelCall) => Promise<ModelCall>;
  readonly beforeTool?: (call: ToolCall) => Promise<ToolCall>;
  readonly close: () => Promise<unknown>;
}

export async function openWay({ transport, hooks, bus: address, addresses, local = [] }: WayOptions): Promise<Way> {
  const bus = await connectBus(address);
  const providers = local.map((name) => makeProvider(name, { nats: address, count() {} }));
  const plain: Way = { sessions: bus.sessions, marks: [], providers, close: () => bus.close() };
  if (transport === 'no hooks') return plain;
  if (transport === 'hookbus' || transport === 'bridge') return { ...plain, marks: hooks, bus };
  if (transport === 'bare NATS') {
    const echoes = await connectEchoes(address.servers, addresses);
    const beforeTool = (call: ToolCall) => echoes.pass().then(() => call);
    return { ...plain, beforeTool, close: () => Promise.all([bus.close(), echoes.close()]) };
  }

  const clients = addresses.map(CLIENTS[transport]);
  return {
    ...plain,
    marks: hooks,
    beforeModel: hooks.includes('modelCallback') ? (call) => inTurn(clients, 'modelCallback', call) : undefined,
    async beforeTool(call) {
      const edited = hooks.includes('toolCallback') ? await inTurn(clients, 'toolCallback', call) : call;
      return hooks.includes('toolGuard') ? together(clients, edited) : edited;
    },
    close: () => Promise.all([bus, ...clients].map((open) => open.close())),
  };
}

const CLOSING_BRACE = Buffer.from('}');

/** Callbacks. A field is serialised again only if a hook has changed it, and a reply holds only those fields. */
async function inTurn<Event extends object>(clients: Client[], kind: HookKind, original: Event): Promise<Event> {
  const event = { ...original };
  const serialised = new Map<string, Buffer>();
  for (const client of clients) {
    const parts = Object.entries(event).map(([field, value], index) => {
      const part =
        serialised.get(field) ?? Buffer.from(`${index === 0 ? '{' : ','}"${field}":${JSON.stringify(value)}`);
      serialised.set(field, part);
      return part;
    });
    const changes = JSON.parse(String(await client.post(kind, Buffer.concat([...parts, CLOSING_BRACE])))) as object;
    Object.assign(event, changes);
    for (const field of Object.keys(changes)) serialised.delete(field);
  }
  return event;
}

/** Guards, which all get the same bytes at the same time. */
async function together(clients: Client[], call: ToolCall): Promise<ToolCall> {
  const body = Buffer.from(JSON.stringify(call));
  const replies = await Promise.all(clients.map((client) => client.post('toolGuard', body)));
  const cancel = replies.map((reply) => (JSON.parse(String(reply)) as ToolCall).cancel).find(Boolean);
  return { ...call, cancel };
}
