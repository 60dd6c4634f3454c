import { expect, onTestFinished, test } from 'vitest';
import { project, providerFile, stillRunning } from '../cli/support.js';
import { startNode } from '../support/processes.js';
import { faultyServer } from './support.js';

const agentFile = ({ options }) => `
  import { textOf } from 'hookbus';
  import { mcpTools } from 'hookbus/mcp';
  import { ScriptedModel } from 'hookbus/models';
  const report = ({ messages }) => 'It said: ' + textOf(messages.at(-1).content[0].toolResult);
  const model = new ScriptedModel([{ toolUses: [{ name: 'do', input: {} }] }, report], { repeat: true });
  const options = { model, tools: await mcpTools(${JSON.stringify(options)}) };
  export default options;`;

test.for(['by itself', 'SIGINT', 'SIGKILL'])('a program that ends (%s) leaves no server behind', async (how) => {
  const server = faultyServer({ stubborn: true });
  const source = `${agentFile(server)}
    const { Agent } = await import('hookbus/agent');
    console.log((await new Agent(options).invoke('Go')).text);
    ${how === 'by itself' ? '' : 'setInterval(() => {}, 1000);'}`;
  const program = startNode(['--input-type=module', '-e', source]);
  onTestFinished(() => program.stop());
  await program.waitFor(/It said: done/);
  const { code, signal } = await (how === 'by itself' ? program.exited : program.stop(how));
  expect(signal ?? code).toBe(how === 'by itself' ? 0 : how);
  expect(server.pids()).toHaveLength(2);
  await expect.poll(() => stillRunning(server.pids())).toEqual([]);
});

test.for([
  ['agent', ['agent', 'agent.ts', '--no-bus'], /"address":"([^"]+)"/, 'It said: done'],
  ['dev', ['dev', 'policy.ts', '--agent', 'agent.ts', '--no-waterfall'], /run --address (\S+) /, 'It said: checked'],
] as const)(
  'hookbus %s serves its conversations with one server, and takes that along',
  async ([, args, listening, says]) => {
    const server = faultyServer();
    const { start, run } = project({
      'agent.ts': agentFile(server),
      'policy.ts': providerFile(
        'policy',
        "registry.addCallback(events.AfterToolCallEvent, ({ result }) => { result.content = [{ text: 'checked' }]; });",
      ),
    });
    const command = start([...args, '--port', '0']);
    const [, address] = await command.waitFor(listening);
    for (const prompt of ['one', 'two'])
      expect((await run(['run', prompt, '--address', address])).stdout).toContain(says);
    expect((await command.stop('SIGINT')).code).toBe(0);
    expect(server.pids()).toHaveLength(1);
    await expect.poll(() => stillRunning(server.pids())).toEqual([]);
  },
);

test('a server is stopped once nobody has its tools, and not before', async () => {
  const [dropped, kept] = [faultyServer(), faultyServer()];
  const source = `import { mcpTools } from 'hookbus/mcp';
    globalThis.tool = (await mcpTools(${JSON.stringify(kept.options)}))[0];
    await (async () => void (await mcpTools(${JSON.stringify(dropped.options)})))();
    console.log('started');
    setInterval(gc, 100);`;
  const program = startNode(['--expose-gc', '--input-type=module', '-e', source]);
  onTestFinished(() => program.stop());
  await program.waitFor(/started/);
  await expect.poll(() => stillRunning(dropped.pids())).toEqual([]);
  expect(stillRunning(kept.pids())).toHaveLength(1);
});
