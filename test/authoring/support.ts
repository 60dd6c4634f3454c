import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { Agent, tool } from 'hookbus/agent';
import { connectBus, connectOperator } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/testing';
import { onTestFinished } from 'vitest';

/** An agent that runs these statements as one batch, and then says what came back. */
export function analyst(statements: string[], options = {}) {
  const runSql = tool({
    name: 'run_sql',
    description: 'Runs SQL.',
    inputSchema: { type: 'object' },
    run: ({ sql }) => `Ran ${String(sql)}`,
  });
  const model = new ScriptedModel([
    { toolUses: statements.map((sql) => ({ name: 'run_sql', input: { sql } })) },
    ({ messages }) =>
      messages
        .at(-1)
        .content.map(({ toolResult }) => toolResult.content[0].text)
        .join(' | '),
  ]);
  return new Agent({ name: 'analyst', model, tools: [runSql], ...options });
}

/** A namespace of its own, which ends with the test. */
export async function newBus(servers: string) {
  const options = { servers, namespace: randomUUID() };
  const [bus, operator] = await Promise.all([connectBus(options), connectOperator(options)]);
  onTestFinished(async () => {
    await Promise.all([bus.close(), operator.close()]);
  });
  return { options, bus, operator, env: { NATS_URL: servers, HOOKBUS_NAMESPACE: options.namespace } };
}

/** An HTTP server on loopback. `answer` returns the reply's value, or nothing once it has replied itself. */
export async function endpoint(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse(await text(request));
    requests.push({ url: request.url, headers: request.headers, body });
    const reply = answer(body, response);
    if (reply !== undefined) response.end(JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${server.address().port}/hook`, requests };
}

/** The counts of a replay's report that are not zero. */
export function tally({ same, stillRefused, differences, unknown }) {
  const groups = Object.entries({ ...differences, ...unknown }).map(([kind, { count }]) => [kind, count]);
  return Object.fromEntries([['same', same], ['stillRefused', stillRefused], ...groups].filter(([, count]) => count));
}
