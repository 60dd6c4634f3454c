import { type Message, textOf } from 'hookbus';
import { Agent, SessionManager } from 'hookbus/agent';
import { type Bus, connectBus } from 'hookbus/bus';
import type { Model } from 'hookbus/models';
import { type AgentServer, serveAgent } from 'hookbus/server';
import { obey } from '../rig/child.js';
import { instruments } from '../rig/instruments.js';
import type { BusAddress } from '../ways/way.js';
import { piecesOf } from '../work/prose.js';

/** A process that serves an agent which streams each prompt back. */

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
let server: AgentServer;

const commands = {
  ...instruments,
  async open(address: BusAddress) {
    bus = await connectBus(address);
    server = await serveAgent({ model }, { bus, port: 0, httpPort: 0 });
    return { address: server.address, httpUrl: server.httpUrl as string };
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
