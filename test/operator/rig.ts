import { randomUUID } from 'node:crypto';
import { BeforeInvocationEvent } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { connectBus, connectOperator, serveHooks } from 'hookbus/bus';
import { ScriptedModel, startNats } from 'hookbus/testing';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { project } from '../cli/support.js';

/** One NATS for the file. The function that it returns gives a test a bus of its own there. */
export function useBuses() {
  let nats;
  beforeAll(async () => {
    nats = await startNats();
  });
  afterAll(() => nats.stop());
  return (files = {}) => busOn(nats, files);
}

export async function busOn(nats, files = {}) {
  const options = { servers: nats.url, namespace: randomUUID() };
  const closing = (resource) => {
    onTestFinished(() => resource.close());
    return resource;
  };
  return {
    ...project(files, { NATS_URL: nats.url, HOOKBUS_NAMESPACE: options.namespace }),
    options,
    operator: closing(await connectOperator(options)),
    serve: async (provider, more = {}) => closing(await serveHooks(provider, { ...options, ...more })),
    /** Resolves with a function that runs a new conversation, and resolves with its last words. */
    connect: async (more = {}) => {
      const bus = closing(await connectBus({ ...options, ...more }));
      return async (prompt = 'hi', agent = {}) =>
        (await new Agent({ name: 'clerk', model: new ScriptedModel(['Done']), bus, ...agent }).invoke(prompt)).text;
    },
  };
}

/** A guard that refuses every invocation. `calls` gets each call's `event.shadow`. */
export function refuser(name, { reason = 'Refused', calls = [], hook = { name: 'veto' }, ...more } = {}) {
  const veto = (event) => {
    calls.push(event.shadow);
    event.cancel = reason;
  };
  return { name, ...more, registerHooks: (registry) => registry.addGuard(BeforeInvocationEvent, veto, hook) };
}

export async function get(url) {
  const response = await fetch(url);
  return `${response.status} ${(await response.text()).trim()}`;
}

export async function healthUrlOf(worker) {
  return (await worker.waitFor(/"url":"([^"]+)"/))[1];
}

/** The value of the one Prometheus sample with this name and these labels. */
export function sample(text, name, labels = {}) {
  const found = text
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`))
    .filter((line) => Object.entries(labels).every(([label, value]) => line.includes(`${label}="${String(value)}"`)));
  if (found.length > 1) throw new Error(`Several samples fit:\n${found.join('\n')}`);
  return found[0] && Number(found[0].split(' ').at(-1));
}
