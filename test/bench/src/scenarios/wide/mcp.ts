import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { textOf } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { mcpTools } from 'hookbus/mcp';
import { ScriptedModel } from 'hookbus/models';
import { interleave, median, timed } from '../../measure.js';
import { atMost, type Section } from '../../report.js';
import type { Rig } from '../../rig/rig.js';

/** Reading a file from the reference MCP server: with the SDK's client alone, and as a whole invocation of an agent. */

const SERVER = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js');
const SIZES = { '1 KB': { bytes: 1000, rounds: 1000 }, '1 MB': { bytes: 1_000_000, rounds: 40 } };
const name = 'read_text_file';

export async function mcp(rig: Rig): Promise<Section> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'hookbus-bench-')));
  const input = { path: join(folder, 'file.txt') };
  const server = { command: process.execPath, args: [SERVER, folder] };
  const tools = await mcpTools(server);
  const client = new Client({ name: 'bare', version: '1' });
  await client.connect(new StdioClientTransport({ ...server, stderr: 'ignore' }));

  const bare = async () => {
    const [block] = (await client.callTool({ name, arguments: input })).content;
    return block?.type === 'text' ? block.text : '';
  };
  const throughAgent = async () => {
    const agent = new Agent({ model: new ScriptedModel([{ toolUses: [{ name, input }] }, 'Done']), tools });
    await agent.invoke('Read it');
    return textOf(agent.messages[2]?.content[0]?.toolResult ?? { content: [] });
  };

  const rows = [];
  try {
    for (const [file, { bytes, rounds }] of Object.entries(SIZES)) {
      const text = 'word '.repeat(bytes / 5);
      writeFileSync(input.path, text);
      const times = await interleave(
        [bare, throughAgent],
        { rounds: rig.scaled(rounds), warmUp: rig.scaled(rounds / 2) },
        (read) =>
          timed(async () => {
            if ((await read()) !== text) throw new Error(`${read.name} did not read the file.`);
          }),
      );
      const [sdkMs, agentMs] = times.map(median) as [number, number];
      rows.push({ file, sdkMs, agentMs });
    }
  } finally {
    await Promise.all([tools.close(), client.close()]);
    rmSync(folder, { recursive: true });
  }
  return {
    title: 'An MCP call over stdio: the bare client, and a new agent that takes two turns around the call',
    rows,
    targets: rows.map(({ file, sdkMs, agentMs }) => atMost(2, `agent over bare client, ${file}`, agentMs / sdkMs)),
  };
}
