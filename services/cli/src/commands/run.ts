import { text as readAll } from 'node:stream/consumers';
import { Command, InvalidArgumentError } from 'commander';
import { exit } from 'hookbus/internal/lifecycle';
import type { ClientFlags } from 'hookbus/internal/rpc/client';
import { examples, printJson, safeText } from 'hookbus/internal/terminal';
import type { Result, Started } from 'hookbus/proto/agent';
import { attributeOption, type Pair, pairsOption, sessionOption, withClientOptions } from '../options/client.js';
import { commandFor, showHowToAnswer, showQuestion, showWithheld, toAnswer } from '../output/answers.js';
import { note } from '../output/describe.js';
import { interruptAsJson } from '../output/json-output.js';
import { TurnView } from '../output/turn-view.js';

interface RunFlags extends ClientFlags {
  readonly session?: string;
  readonly attribute?: Pair[];
  readonly answer?: Pair[];
  readonly timeout?: number;
  readonly json?: boolean;
}

const EXIT_CODES: Record<string, number> = { cancelled: 3, interrupt: 4 };
const EXIT_CODES_HELP = `
Exit codes: 0 answered, 1 failed, 3 refused by a hook, 4 paused for an answer.`;
const MAX_TIMEOUT_SECONDS = 86_400;

export function runCommand(): Command {
  return withClientOptions(new Command('run'))
    .summary('send one prompt to an agent')
    .description('Sends one prompt to an agent. The answer goes to stdout, and tool calls and refusals to stderr.')
    .argument('[prompt]', 'what to ask; "-" reads it from stdin')
    .addOption(sessionOption())
    .addOption(attributeOption())
    .addOption(pairsOption('--answer <id=value>', 'answers a pause, with JSON or text; may be repeated'))
    .option('--timeout <seconds>', 'abort the invocation after this long', parseSeconds)
    .option('--json', 'print the result as one JSON object')
    .addHelpText('after', EXIT_CODES_HELP)
    .addHelpText(
      'after',
      examples(
        'hookbus run "How many users signed up today?" --session s1 --attribute tenant=t1',
        'hookbus run --session s1 --answer INTERRUPT_ID=true',
      ),
    )
    .action(run);
}

function parseSeconds(text: string): number {
  const seconds = Number(text.replace(/s$/, ''));
  if (seconds > 0 && seconds <= MAX_TIMEOUT_SECONDS) return seconds;
  throw new InvalidArgumentError(`Give a number of seconds, up to ${MAX_TIMEOUT_SECONDS}.`);
}

async function run(given: string | undefined, flags: RunFlags, command: Command): Promise<void> {
  const { session: sessionId = '', answer, timeout, json } = flags;
  if ((given === undefined) === (answer === undefined)) command.error('error: give either a prompt or --answer');
  if (answer && !sessionId) command.error('error: --answer needs the --session that is paused');
  const prompt = given === '-' ? await readAll(process.stdin) : (given ?? '');

  const { AgentClient } = await import('hookbus/internal/rpc/client');
  const client = await AgentClient.for(flags);
  const request = { sessionId, attributes: Object.fromEntries(flags.attribute ?? []) };
  const limits = { deadline: timeout && Date.now() + timeout * 1000 };
  // What went into a pipe can't be withdrawn, so a pipe gets only the final answer.
  const live = process.stdout.isTTY && !json;
  const view = new TurnView(live);
  const result = await view.follow(
    answer
      ? client.resume({ ...request, answers: answer.map(([id, value]) => toAnswer(id, value)) }, limits)
      : client.invoke({ ...request, prompt, content: [] }, limits),
  );

  const code = EXIT_CODES[result.stopReason] ?? 0;
  if (json) printJson(JSON.stringify(resultAsJson(result, view.started)));
  else if (result.withheld) showWithheld(result);
  else if (code === 0 && !live) process.stdout.write(`${safeText(result.text).replace(/\n$/, '')}\n`);
  if (view.started) showNextStep(flags, view.started, result, live && !sessionId);
  await exit(code);
}

function showNextStep(
  flags: ClientFlags,
  { sessionId, stored }: Started,
  { interrupts }: Result,
  isNew: boolean,
): void {
  for (const interrupt of interrupts) showQuestion(interrupt);
  if (interrupts.length === 0) {
    if (stored && isNew) note(`To go on: ${commandFor('chat', flags, sessionId)}`);
  } else if (stored) showHowToAnswer(flags, sessionId, interrupts);
  else note("This agent stores no conversations, so it can't be answered. Start it with NATS and sessions.", 'red');
}

function resultAsJson(
  { text, stopReason, cancelledBy, interrupts, usage, withheld }: Result,
  started: Started | undefined,
) {
  const sessionId = started?.stored ? started.sessionId : undefined;
  return { sessionId, text, stopReason, cancelledBy, interrupts: interrupts.map(interruptAsJson), usage, withheld };
}
