import { createRequire } from 'node:module';
import { Client, InMemoryTransport } from '@modelcontextprotocol/client';
import { onTestFinished } from 'vitest';
import { readGateway } from '../../services/gateway/src/mcp/gateway.js';
import { Session } from '../../services/gateway/src/mcp/session.js';

export const INFO = { name: 'test', version: '1' };
export const EVERYTHING = createRequire(import.meta.url).resolve(
  '@modelcontextprotocol/server-everything/dist/index.js',
);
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
