import { realpathSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { textOf } from 'hookbus';
import { Agent, tool } from 'hookbus/agent';
import { type Bus, connectBus } from 'hookbus/bus';
import { ScriptedModel } from 'hookbus/models';
import { interleave, median, timed } from '../../measure.js';
import { atMost, type Section } from '../../report.js';
import type { Rig } from '../../rig/rig.js';

/** Reading a file from the reference MCP server through the gateway, with one guard in a worker. */

const SERVER = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js');
const RELAY = fileURLToPath(new URL('../../processes/mcp-relay.js', import.meta.url));
const HOOKBUS = fileURLToPath(new URL('../../../../../services/cli/bin/hookbus.js', import.meta.url));
const SIZES = { '1 KB': { bytes: 1000, rounds: 1000 }, '1 MB': { bytes: 1_000_000, rounds: 40 } };
const name = 'read_text_file';

export async function mcpGateway(rig: Rig): Promise<Section> {
  const folder = realpathSync(await rig.scratchFolder());
  const input = { path: join(folder, 'file.txt') };
  const address = rig.newBus();
  const worker = await rig.hookHost('gateway hooks');
  await worker.call('serve', 'hookbus', 0, ['toolGuard'], address);
  const bus = await connectBus(address);
  rig.afterwards(() => bus.close());
  let text = '';

  async function through(...program: string[]) {
    const client = new Client({ name: 'bench', version: '1' });
    const args = [...program, process.execPath, SERVER, folder];
    await client.connect(new StdioClientTransport({ command: process.execPath, args }));
    rig.afterwards(() => client.close());
    return async () => {
      const [block] = (await client.callTool({ name, arguments: input })).content;
      return block?.type === 'text' ? block.text : '';
    };
  }
  const tools = [tool({ name, description: name, inputSchema: { type: 'object' }, run: () => text })];
  const ownLoop = (bus?: Bus) => async () => {
    const agent = new Agent({ model: new ScriptedModel([{ toolUses: [{ name, input }] }, 'Done']), tools, bus });
    await agent.invoke('Read it');
    return textOf(agent.messages[2]?.content[0]?.toolResult ?? { content: [] });
  };
  const flags = ['--servers', String(address.servers), '--namespace', String(address.namespace)];
  const ways = [await through(RELAY), await through(HOOKBUS, 'mcp', ...flags, '--'), ownLoop(), ownLoop(bus)];

  const rows = [];
  for (const [file, { bytes, rounds }] of Object.entries(SIZES)) {
    text = 'word '.repeat(bytes / 5);
    writeFileSync(input.path, text);
    const count = rig.scaled(rounds);
    const before = await worker.call('hookCalls');
    const times = await interleave(ways, { rounds: count, warmUp: count }, (read) =>
      timed(async () => {
        if ((await read()) !== text) throw new Error('The file was not read.');
      }),
    );
    if ((await worker.call('hookCalls')) - before !== 4 * count) throw new Error('A call did not pass the guard.');
    const [relayMs, gatewayMs, unguardedMs, guardedMs] = times.map(median) as [number, number, number, number];
    rows.push({ file, relayMs, ownLoopHookMs: guardedMs - unguardedMs, gatewayMs });
  }
  return {
    title: 'An MCP call over stdio: through a bare relay, and through the gateway with one remote guard',
    rows,
    targets: rows.map(({ file, relayMs, ownLoopHookMs, gatewayMs }) =>
      atMost(1, `gateway over the relay plus our loop's hook time, ${file}`, gatewayMs / (relayMs + ownLoopHookMs)),
    ),
  };
}
