import { appendFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { AfterToolCallEvent, type HookProvider, textOf } from 'hookbus';
import { Agent } from 'hookbus/agent';
import { mcpTools } from 'hookbus/mcp';
import { ScriptedModel, type ScriptedReply } from 'hookbus/models';

const { FILES = '', JOURNAL = '' } = process.env;
const server = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js');
const files = await mcpTools({ command: process.execPath, args: [server, FILES] });

const call = (name: string, file: string, more = {}) => ({ name, input: { path: join(FILES, file), ...more } });

/** Takes these turns by its place in the conversation, so that it can go on in any process. Then it reports the results. */
function modelWith(...turns: ScriptedReply[]) {
  return new ScriptedModel(
    [
      ({ messages }) =>
        turns[(messages.length - 1) / 2] ??
        messages
          .flatMap(({ content }) => content.flatMap(({ toolResult }) => (toolResult ? textOf(toolResult) : [])))
          .join('\n'),
    ],
    { repeat: true },
  );
}

const writer = new Agent({
  name: 'writer',
  tools: files,
  model: modelWith(
    { toolUses: [call('read_text_file', 'notes.txt')] },
    { toolUses: [call('move_file', '', { source: join(FILES, 'notes.txt'), destination: join(FILES, 'gone.txt') })] },
    { toolUses: [call('write_file', 'summary.txt', { content: 'Sales are up.' })] },
  ),
});

const journal: HookProvider = {
  name: 'journal',
  registerHooks(registry) {
    registry.addCallback(AfterToolCallEvent, ({ context, toolUse, outcome }) => {
      appendFileSync(JOURNAL, `${context.agent} ${toolUse.name} ${outcome} for ${String(context.attributes.user)}\n`);
    });
  },
};

export default {
  name: 'lead',
  tools: [...files, writer.asTool()],
  hooks: [journal],
  model: modelWith({
    toolUses: [call('list_directory', ''), { name: 'writer', input: { input: 'Sum up the notes' } }],
  }),
};
