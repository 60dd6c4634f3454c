import { once } from 'node:events';
import { createServer } from 'node:http';
import { Client, InMemoryTransport } from '@modelcontextprotocol/client';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { textOf, toolUsesOf } from 'hookbus';
import { toMcpBlock } from '../../../services/gateway/src/mcp/content/blocks.js';
import { readGateway } from '../../../services/gateway/src/mcp/gateway.js';
import { Session } from '../../../services/gateway/src/mcp/session.js';

const NEVER = new AbortController().signal;

/** A real MCP server, which has each agent's tools at a path of their own. */
export async function startToolServer() {
  const toolSets = [];
  const http = createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end();
    const tools = toolSets[Number(request.url.slice(1))];
    const server = new Server({ name: 'tools', version: '1' }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: tools.map(({ spec }) => spec) }));
    server.setRequestHandler(CallToolRequestSchema, ({ params }) =>
      tools
        .find(({ spec }) => spec.name === params.name)
        .run(params.arguments, { signal: NEVER })
        .then(
          (blocks) => ({ content: blocks.map(toMcpBlock), structuredContent: blocks[0]?.json }),
          (error) => ({ content: [{ type: 'text', text: error.message }], isError: true }),
        ),
    );
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  return {
    urlFor: (tools) => `http://127.0.0.1:${(http.address() as any).port}/${toolSets.push(tools) - 1}`,
    stop: () => http.close().closeAllConnections(),
  };
}

/** An agent with no hooks of its own, whose tools lie behind the gateway. An elicitation is its pause. */
export class McpAgent {
  messages = [];
  #report;
  #open;
  #gateway;

  constructor(
    private options,
    url,
  ) {
    const { name, hooks, maxAttempts } = options;
    this.#gateway = readGateway({ name, hooks, maxAttempts, server: { url } });
  }

  invoke(prompt, caller = {}) {
    this.messages.push({ role: 'user', content: [{ text: prompt }] });
    const outcome = this.#nextOutcome();
    this.#converse(caller).then(
      (result) => this.#report.resolve(result),
      (error) => this.#report.reject(error.data ? Object.assign(new Error(error.message), error.data) : error),
    );
    return outcome;
  }

  resume(answers) {
    const answer = answers[this.#open.id];
    const outcome = this.#nextOutcome();
    const content = { approve: true, ...(answer !== true && { answer }) };
    this.#open.reply(answer === false || answer === 'no' ? { action: 'decline' } : { action: 'accept', content });
    return outcome;
  }

  #nextOutcome() {
    return new Promise((resolve, reject) => (this.#report = { resolve, reject }));
  }

  async #converse({ attributes = {}, identity, signal = NEVER }: any) {
    const { model } = this.options;
    const [clientEnd, gatewayEnd] = InMemoryTransport.createLinkedPair();
    const session = new Session({ ...this.#gateway, attributes }, gatewayEnd, identity);
    const client = new Client({ name: 'agent', version: '1' }, { capabilities: { elicitation: {} } });
    client.setRequestHandler('elicitation/create', ({ params }) => this.#pause(params._meta['hookbus/interrupt']));
    await client.connect(clientEnd);
    try {
      for (;;) {
        const request = { messages: this.messages, toolSpecs: [] };
        const { message, stopReason } = await model.generate(request, { signal, onText() {} });
        this.messages.push(message);
        const [call] = toolUsesOf(message);
        if (!call) return { text: textOf(message), message, stopReason, interrupts: [] };
        await this.#call(client, call, signal);
      }
    } finally {
      await client.close();
      await session.ended;
    }
  }

  async #call(client, { toolUseId, name, input }, signal) {
    const add = (status, content) =>
      this.messages.push({ role: 'user', content: [{ toolResult: { toolUseId, status, content } }] });
    const result = await client.callTool({ name, arguments: input }, { signal }).catch((error) => {
      add('error', [{ text: 'The call failed.' }]);
      throw signal.reason ?? error;
    });
    const { isError, structuredContent: json, content } = result;
    add(isError ? 'error' : 'success', json ? [{ json }] : content.map(({ text }) => ({ text })));
  }

  #pause(question): any {
    return new Promise((reply) => {
      this.#open = { id: question.id, reply };
      this.#report.resolve({ stopReason: 'interrupt', interrupts: [question] });
    });
  }
}
