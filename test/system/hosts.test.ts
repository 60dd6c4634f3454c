import { mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Agent } from 'hookbus/agent';
import { connectBus } from 'hookbus/bus';
import { mcpTools } from 'hookbus/mcp';
import { ScriptedModel } from 'hookbus/models';
import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { AiSdkSubject } from '../behaviours/hosts/ai-sdk-agent.js';
import { newStrandsAgent } from '../behaviours/hosts/strands-agent.js';
import { INFO } from '../gateway/support.js';
import { FILESYSTEM } from '../mcp/support.js';
import { HOOKBUS_BIN, startHookbus } from '../support/processes.js';
import { PythonAgents } from './strands-python/python-agents.js';

// Every host has the tools of the reference filesystem server, so the disk says what really ran.
const root = realpathSync(mkdtempSync(join(tmpdir(), 'hookbus-hosts-')));
const python = new PythonAgents();
const client = new Client(INFO);
const processes = [];
let nats;
let bus;
let tools;
let hostAddress;
let guardReplicas;

beforeAll(async () => {
  nats = await startNats();
  const env = { NATS_URL: nats.url };
  const start = (...args) => processes[processes.push(startHookbus(args, { env })) - 1];
  guardReplicas = [1, 2].map(() => start('worker', 'test/system/hosts/policy.py'));
  const editors = start('worker', 'test/system/hosts/editors.ts');
  hostAddress = start('host', '--port', '0')
    .waitFor(/"address":"(.*?)"/)
    .then(([, address]) => address);
  const server = { command: process.execPath, args: [FILESYSTEM, root] };
  const args = [HOOKBUS_BIN, 'mcp', '--', server.command, ...server.args];
  [bus, tools] = await Promise.all([
    connectBus({ servers: nats.url }),
    mcpTools(server),
    client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: 'ignore' })),
    hostAddress,
    editors.waitFor(/(?:"ready"[^]*){2}/),
    ...guardReplicas.map((replica) => replica.waitFor(/"ready"/)),
  ]);
}, 120_000);

afterAll(async () => {
  await Promise.all([python.stop(), client.close(), tools?.close(), bus?.close()]);
  await Promise.all(processes.map((each) => each.stop()));
  await nats?.stop();
  rmSync(root, { recursive: true });
});

const throughModel = (newAgent) => async (name, input) => {
  const model = new ScriptedModel([{ toolUses: [{ name, input }] }, 'Done']);
  await newAgent({ name: 'clerk', model, tools, bus }).invoke('Go');
  const { toolResult } = model.requests[1].messages[2].content[0];
  return { failed: toolResult.status === 'error', shown: JSON.stringify(toolResult) };
};

/** Each makes one call, and gives the result that its model reads. */
const HOSTS = Object.entries({
  'our agent': throughModel((options) => new Agent(options)),
  'Strands for TypeScript': throughModel(newStrandsAgent),
  'Strands for Python': throughModel((options) => python.newAgent(hostAddress, options)),
  'the AI SDK': throughModel((options) => new AiSdkSubject(options)),
  async 'an MCP client'(name, input) {
    const result: any = await client.callTool({ name, arguments: input });
    return { failed: result.isError === true, shown: JSON.stringify(result) };
  },
});

function newFolder() {
  const folder = mkdtempSync(join(root, 'files-'));
  const read = (name) => [name, readFileSync(join(folder, name), 'utf8')];
  return { at: (name) => join(folder, name), files: () => Object.fromEntries(readdirSync(folder).map(read)) };
}

test.for(HOSTS)('%s gets an allow, a veto, an edit and a redacted result', async ([, call]) => {
  const { at, files } = newFolder();
  const write = (name) => call('write_file', { path: at(name), content: 'Hello' });
  writeFileSync(at('contacts.txt'), 'Mail ann@example.com');

  expect(await write('plain.txt')).toMatchObject({ failed: false });
  expect(await write('.env')).toEqual({ failed: true, shown: expect.stringContaining('Settings are off limits') });
  expect(await write('plan.draft')).toMatchObject({ failed: false });
  const contacts = await call('read_text_file', { path: at('contacts.txt') });
  expect(contacts).toEqual({ failed: false, shown: expect.stringContaining('Mail [EMAIL]') });
  expect(contacts.shown).not.toContain('ann@');
  expect(files()).toEqual({
    'contacts.txt': 'Mail ann@example.com',
    'plain.txt': 'Hello',
    'plan.draft': 'DRAFT: Hello',
  });
});

describe("with the guard's replicas killed", () => {
  beforeAll(async () => {
    await Promise.all(guardReplicas.map((replica) => replica.stop('SIGKILL')));
  });

  test.for(HOSTS)('%s runs no tool, not even one that the guard allowed before', async ([, call]) => {
    const { at, files } = newFolder();

    await expect(call('write_file', { path: at('plain.txt'), content: 'Hello' })).rejects.toThrow(/policy\/no-env/);
    expect(files()).toEqual({});
  });
});
