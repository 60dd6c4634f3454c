import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { textOf } from 'hookbus';
import { Agent, tool } from 'hookbus/agent';
import { connectBus, serveHooks } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, onTestFinished } from 'vitest';

/** One nats-server for the tests of a file. `place` gives what an agent needs to have these providers as its hooks. */
export function useNats() {
  let nats;
  beforeAll(async () => {
    nats = await startNats();
  });
  afterAll(() => nats.stop());
  const connection = () => ({ servers: nats.url, namespace: randomUUID() });

  async function place(where, ...providers) {
    if (where === 'local') return { hooks: providers };
    const options = connection();
    for (const provider of providers) {
      const worker = await serveHooks(provider, { ...options, drainMs: 0 });
      onTestFinished(() => worker.close());
    }
    const bus = await connectBus({ ...options, require: [providers[0].name] });
    onTestFinished(() => bus.close());
    return { bus };
  }
  return { connection, place };
}

export const PLACES = ['local', 'remote'];

/** An agent whose tools note their calls in `ran`, and return `output`. */
export function agentWith(placed, turns, output: unknown = 'done') {
  const ran: string[] = [];
  const tools = ['read_file', 'delete_file', 'pay'].map((name) =>
    tool({
      name,
      description: name,
      inputSchema: { type: 'object' },
      run: () => {
        ran.push(name);
        return output;
      },
    }),
  );
  const model = new ScriptedModel(turns);
  const agent = new Agent({ name: 'clerk', model, tools, ...placed });
  const results = () => agent.messages.flatMap(({ content }) => content.flatMap((block) => block.toolResult ?? []));
  return { agent, model, ran, results, said: () => results().map(textOf) };
}

export function call(name, input = {}) {
  return { toolUses: [{ name, input }] };
}

export function scratchPath(name) {
  const folder = mkdtempSync(join(tmpdir(), 'hookbus-guards-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, name);
}
