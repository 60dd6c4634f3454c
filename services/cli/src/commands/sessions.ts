import { Command } from 'commander';
import type { Message } from 'hookbus';
import type { AgentClient, ClientFlags } from 'hookbus/internal/rpc/client';
import { examples, printJson, safeLine } from 'hookbus/internal/terminal';
import type { Interrupt, Session } from 'hookbus/proto/agent';
import { withClientOptions } from '../options/client.js';
import { showHowToAnswer, showQuestion } from '../output/answers.js';
import { note } from '../output/describe.js';
import { interruptAsJson } from '../output/json-output.js';
import { findSessionsCommand } from './find-sessions.js';

interface SessionsFlags extends ClientFlags {
  readonly json?: boolean;
}

export function sessionsCommand(): Command {
  const sessions = new Command('sessions')
    .description('list, find, show and delete conversations')
    .addHelpText('after', examples('hookbus sessions list', 'hookbus sessions show s1'));
  const subcommand = (usage: string, description: string, example: string) =>
    withClientOptions(sessions.command(usage))
      .description(description)
      .option('--json', 'print JSON')
      .addHelpText('after', examples(`hookbus sessions ${example}`));
  subcommand('list', 'list the conversations, latest first', 'list --json').action(list);
  subcommand('show <id>', 'print a transcript, and what awaits an answer', 'show s1').action(show);
  subcommand('delete <id>', 'delete a conversation for good', 'delete s1').action(remove);
  return sessions.addCommand(findSessionsCommand());
}

async function clientAt(flags: ClientFlags): Promise<AgentClient> {
  return (await import('hookbus/internal/rpc/client')).AgentClient.for(flags);
}

async function list({ json, ...flags }: SessionsFlags): Promise<void> {
  const client = await clientAt(flags);
  const sessions: Session[] = [];
  let unreadable = 0;
  let pageToken = '';
  do {
    const page = await client.listSessions({ pageSize: 1000, pageToken });
    sessions.push(...page.sessions);
    unreadable += page.unreadable;
    pageToken = page.nextPageToken;
  } while (pageToken !== '');
  sessions.sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt));

  if (json) printJson(JSON.stringify(sessions));
  else if (sessions.length === 0) note('There are no conversations. Start one with "hookbus chat".');
  else {
    printRow('UPDATED', 'MESSAGES', 'PAUSED', 'SESSION');
    for (const { updatedAt, messageCount, paused, sessionId } of sessions) {
      printRow(
        updatedAt.replace(/\.\d+/, ''),
        String(messageCount),
        paused ? 'yes' : 'no',
        /^\S+( \S+)*$/.test(sessionId) ? sessionId : JSON.stringify(sessionId),
      );
    }
  }
  if (unreadable > 0) note(`${unreadable} more can't be read: they are corrupt, or need a newer hookbus.`, 'yellow');
}

function printRow(updated: string, messages: string, paused: string, id: string): void {
  console.log(safeLine([updated.padEnd(20), messages.padStart(8), paused.padEnd(6), id].join('  ')));
}

async function show(sessionId: string, { json, ...flags }: SessionsFlags): Promise<void> {
  const [client, { fromWireMessage }, { toPlainJson }, { formatMessage }] = await Promise.all([
    clientAt(flags),
    import('hookbus/internal/rpc/content'),
    import('hookbus/internal/values'),
    import('../output/transcript.js'),
  ]);
  let session: Session | undefined;
  const interrupts: Interrupt[] = [];
  const transcript: Message[] = [];
  for await (const { part } of client.getSession({ sessionId, omitTranscript: false })) {
    if (part?.$case === 'session') session = part.value;
    if (part?.$case === 'interrupt') interrupts.push(part.value);
    if (part?.$case !== 'message') continue;
    if (json) transcript.push(fromWireMessage(part.value));
    else console.log(formatMessage(fromWireMessage(part.value)));
  }

  if (json) {
    const tagged: unknown = JSON.parse(toPlainJson(transcript));
    printJson(JSON.stringify({ ...session, interrupts: interrupts.map(interruptAsJson), transcript: tagged }));
  } else if (interrupts.length > 0) {
    for (const interrupt of interrupts) showQuestion(interrupt);
    showHowToAnswer(flags, sessionId, interrupts);
  }
}

async function remove(sessionId: string, { json, ...flags }: SessionsFlags): Promise<void> {
  await (await clientAt(flags)).deleteSession({ sessionId });
  if (json) printJson(JSON.stringify({ sessionId, deleted: true }));
  else console.log(`Deleted ${safeLine(sessionId)}.`);
}
