import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

/** Below the ports that operating systems assign, so that a server on port 0 or a client can't be given one meanwhile. */
const PORTS = [20_000, 30_000] as const;
const REMEMBERED = 1000;

/** Whoever got these may not be listening yet. */
const lately: number[] = [];

/** A loopback port that is free, and that stays so unless another program asks for it by its number. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(...PORTS);
    if (lately.includes(port)) continue;
    if (lately.push(port) > REMEMBERED) lately.shift();
    if (await isFree(port)) return port;
  }
}

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false;
    throw error;
  }
  await once(server.close(), 'close');
  return true;
}
