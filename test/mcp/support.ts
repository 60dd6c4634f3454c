import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { textOf } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { mcpTools } from 'hookbus/mcp';
import { ScriptedModel } from 'hookbus/models';
import { onTestFinished } from 'vitest';
import { ROOT } from '../support/processes.js';

const require = createRequire(import.meta.url);
export const FILESYSTEM = require.resolve('@modelcontextprotocol/server-filesystem/dist/index.js');

export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'hookbus-mcp-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function open(options) {
  const tools = await mcpTools(options);
  onTestFinished(() => tools.close());
  return tools;
}

/** The options that start fixtures/server.js, and what it has been sent. */
export function faultyServer(plan = {}) {
  const log = join(scratchFolder(), 'log');
  const lines = () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : []);
  const entries = () => lines().map((line) => JSON.parse(line));
  return {
    options: {
      command: process.execPath,
      args: [`${ROOT}test/mcp/fixtures/server.js`, JSON.stringify({ ...plan, log })],
    },
    received: (method) => entries().filter((entry) => entry.method === method),
    pids: () => [...new Set(entries().flatMap(({ pid, helper }) => (helper ? [pid, helper] : [pid])))],
  };
}

/** The result that the model reads after it has called a tool. */
export async function call(tools, name, input = {}, { signal, ...options }: any = {}) {
  const model = new ScriptedModel([{ toolUses: [{ name, input }] }, 'ok']);
  await new Agent({ model, tools, ...options }).invoke('Go', { signal });
  const { toolResult } = model.requests[1].messages[2].content[0];
  return { ...toolResult, text: textOf(toolResult) };
}
