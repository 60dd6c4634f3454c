import { randomUUID } from 'node:crypto';
import { textOf } from 'hookbus';
import { connectBus } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { serveAgent } from 'hookbus/server';
import { onTestFinished } from 'vitest';
import { connect } from './client.js';

/** Serves an agent until the test ends. */
export async function serve(definition, options = {}) {
  const server = await serveAgent(definition, { port: 0, ...options });
  const client = connect(server.address);
  onTestFinished(async () => {
    client.close();
    await server.close();
  });
  return { server, client, address: server.address };
}

/** A bus in a namespace of its own, until the test ends. */
export async function busOn(nats, options = {}) {
  const bus = await connectBus({ servers: nats.url, namespace: randomUUID(), ...options });
  onTestFinished(() => bus.close());
  return bus;
}

export function echoModel() {
  return new ScriptedModel([({ messages }) => `You said: ${textOf(messages.at(-1)).slice(0, 100)}`], { repeat: true });
}

/** Says one word, and the rest only when it is released. */
export function heldModel() {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const model = {
    modelId: 'held',
    provider: 'test',
    calls: 0,
    release,
    async generate({ messages }, { onText }) {
      model.calls++;
      onText('One ');
      if (textOf(messages.at(-1)) === 'wait') await released;
      return { message: { role: 'assistant', content: [{ text: 'One two' }] }, stopReason: 'end_turn' };
    },
  };
  return model;
}

export function provider(name, registerHooks) {
  return { name, registerHooks };
}
