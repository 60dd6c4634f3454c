import { randomUUID } from 'node:crypto';
import { AfterInvocationEvent, textOf } from 'hookbus';
import { connectBus } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { serveAgent } from 'hookbus/server';
import { onTestFinished } from 'vitest';
import { connect } from './client.js';
import { httpClient } from './http-client.js';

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

/** As `serve`, with the HTTP port open too. */
export async function serveWithHttp(definition, options = {}) {
  const served = await serve(definition, { httpPort: 0, ...options });
  const url = served.server.httpUrl;
  return { ...served, url, http: httpClient(url) };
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

/** Says a megabyte at a time until it is stopped. */
export function floodingModel() {
  const megabyte = 'x'.repeat(2 ** 20);
  return {
    ...heldModel(),
    async generate(_request, { onText, signal }) {
      while (!signal.aborted) {
        onText(megabyte);
        await new Promise(setImmediate);
      }
    },
  };
}

/** Adds to `seen` the code of the error with which each invocation ends. */
export function endings(seen) {
  return provider('endings', (hooks) =>
    hooks.addCallback(AfterInvocationEvent, ({ error }) => void seen.push(error?.code)),
  );
}

export function provider(name, registerHooks) {
  return { name, registerHooks };
}
