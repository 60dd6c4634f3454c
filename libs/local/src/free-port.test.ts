import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from './free-port.js';

async function listen(port) {
  const server = createServer().listen(port, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return server.address().port;
}

test('a port goes neither to a second caller nor to a server that asks for any port', async () => {
  const given = await Promise.all(Array.from({ length: 300 }, freePort));
  const assigned = await Promise.all(given.map(() => listen(0)));
  expect(new Set([...given, ...assigned]).size).toBe(600);
});
