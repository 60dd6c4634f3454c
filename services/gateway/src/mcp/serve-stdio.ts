import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { settleWithin } from 'hookbus/internal/async';
import { MAX_MESSAGE_BYTES } from 'hookbus/internal/mcp';
import type { Gateway } from './gateway.js';
import { Session } from './session.js';

/** Serves the one client that started this process. `ended` resolves with the error if the server was at fault. */
export async function serveOverStdio(gateway: Gateway, drainMs: number) {
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_MESSAGE_BYTES });
  // The error's own message may quote what was sent.
  transport.onerror = ({ name }) =>
    gateway.logger?.warn({ error: name }, 'The client sent what is not MCP, or a message of more than 32 MiB');
  const session = new Session(gateway, transport);
  await transport.start();
  return {
    ended: session.ended,
    async close(): Promise<void> {
      await settleWithin(drainMs, session.client.answered());
      await transport.close();
      await session.ended;
    },
  };
}
