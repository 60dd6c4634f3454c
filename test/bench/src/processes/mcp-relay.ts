import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';

/** The least that a gateway can be: it passes each message on, and judges nothing. */

const [command = '', ...args] = process.argv.slice(2);
const server = new StdioClientTransport({ command, args, stderr: 'ignore' });
const client = new StdioServerTransport();
client.onmessage = (message) => void server.send(message);
server.onmessage = (message) => void client.send(message);
client.onclose = () => void server.close();
await server.start();
await client.start();
