import { type Message, textOf } from 'hookbus';
import { Agent, SessionManager } from 'hookbus/agent';
import { type Bus, connectBus } from 'hookbus/bus';
import { serveHost } from 'hookbus/internal/gateway/host';
import type { Model } from 'hookbus/models';
import { serveAgent } from 'hookbus/server';
import { obey } from '../rig/child.js';
import { instruments } from '../rig/instruments.js';
import type { BusAddress } from '../ways/way.js';
import { piecesOf } from '../work/prose.js';

/** A process that serves an agent which streams each prompt back, or the host API. */

const model: Model = {
  modelId: 'echo',
  provider: 'bench',
  async generate({ messages }, { onText }) {
    const text = textOf(messages.at(-1) as Message);
    for (const piece of piecesOf(text)) onText(piece);
    return { message: { role: 'assistant', content: [{ text }] }, stopReason: 'end_turn' };
  },
};

let bus: Bus;
let server: { close(): Promise<void> };

const commands = {
  ...instruments,
  async open(address: BusAddress) {
    bus = await connectBus(address);
    const agent = await serveAgent({ model }, { bus, port: 0, httpPort: 0 });
    server = agent;
    return { address: agent.address, httpUrl: agent.httpUrl as string };
  },
  async openHostApi(address: BusAddress) {
    bus = await connectBus(address);
    const host = await serveHost({ bus }, { port: 0, drainMs: 0 });
    server = host;
    return host.address;
  },
  async close() {
    await server.close();
    await bus.close();
  },

  /** What the service does for a call, without the service. */
  async stream(prompt: string) {
    const agent = new Agent({ model, bus, hooks: [new SessionManager({ store: bus.sessions })] });
    let text = '';
    for await (const event of agent.stream(prompt)) if (event.type === 'text') text += event.text;
    return text;
  },
};

export type ServiceHost = typeof commands;

obey(commands);
