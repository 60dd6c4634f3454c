import { createRequire } from 'node:module';
import { Client, InMemoryTransport } from '@modelcontextprotocol/client';
import { onTestFinished } from 'vitest';
import { readGateway } from '../../services/gateway/src/mcp/gateway.js';
import { Session } from '../../services/gateway/src/mcp/session.js';
import { faultyServer } from '../mcp/support.js';

export const INFO = { name: 'test', version: '1' };
export const EVERYTHING = createRequire(import.meta.url).resolve(
  '@modelcontextprotocol/server-everything/dist/index.js',
);
export const text = (text) => ({ type: 'text', text });
export const textOf = ({ content }) => content.map(({ text }) => text).join('');

/** A provider with one callback. */
export const callback = (type, run, options?) => ({
  name: 'hook',
  registerHooks: (registry) => registry.addCallback(type, run, options),
});

/** A real client, with a gateway in this process between it and a real server. */
export async function connectInProcess(options, capabilities = {}) {
  const [clientEnd, gatewayEnd] = InMemoryTransport.createLinkedPair();
  const session = new Session(readGateway({ name: 'mcp', hooks: [], ...options }), gatewayEnd);
  const client = new Client(INFO, { capabilities });
  onTestFinished(async () => {
    await client.close();
    await session.ended;
  });
  await client.connect(clientEnd);
  return { client, session };
}

/** A server that answers as each call's input tells it to. */
export async function scripted(hooks, plan = {}, settings = {}) {
  const server = faultyServer(plan);
  const warnings = [];
  const logger = { warn: (fields) => warnings.push(fields) };
  const options = { hooks, logger, server: { ...server.options, ...settings } };
  const { client, session } = await connectInProcess(options, { elicitation: {} });
  const call = (input, name = 'do', options?) => client.callTool({ name, arguments: input }, options);
  return { ...server, client, session, call, warnings };
}
