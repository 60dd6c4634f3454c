import type { ClientFlags } from 'hookbus/internal/rpc/client';
import { forShell } from 'hookbus/internal/terminal';
import type { Answer, Interrupt, Result } from 'hookbus/proto/agent';
import { DEFAULT_ADDRESS } from '../options/client.js';
import { describeInterrupt, note } from './describe.js';

/** What parses as JSON is JSON, and anything else is text. */
export function toAnswer(interruptId: string, typed: string): Answer {
  try {
    JSON.parse(typed);
    return { interruptId, value: { $case: 'json', value: typed } };
  } catch {
    return { interruptId, value: { $case: 'text', value: typed } };
  }
}

export function showWithheld({ stopReason }: Pick<Result, 'stopReason'>): void {
  if (stopReason === 'cancelled')
    note("A hook ended the run, or the question had expired. The conversation's owner can read more.");
  else note("Your answer was taken. What followed is for the conversation's owner to read.");
}

export function showQuestion(interrupt: Interrupt): void {
  for (const line of describeInterrupt(interrupt)) note(line, 'yellow');
}

export function showHowToAnswer(flags: ClientFlags, sessionId: string, interrupts: readonly Interrupt[]): void {
  const answers = interrupts.map(({ id }) => `--answer ${forShell(id)}=ANSWER`);
  note('The conversation is paused. Answer with JSON, such as true or false, or with text:', 'reset');
  note(`  ${commandFor('run', flags, sessionId)} ${answers.join(' ')}`, 'reset');
  note('If the rule asks who approves, add --attribute NAME=VALUE: a question takes only one answer.', 'reset');
}

/** A command line that goes on with the conversation. */
export function commandFor(command: string, flags: ClientFlags, sessionId: string): string {
  const { address, tls, ca, cert, key, tokenFile } = flags;
  const values = { address: address === DEFAULT_ADDRESS ? '' : address, ca, cert, key, 'token-file': tokenFile };
  const options = Object.entries(values).map(([name, value]) => (value ? ` --${name} ${forShell(value)}` : ''));
  return `hookbus ${command}${options.join('')}${tls ? ' --tls' : ''} --session ${forShell(sessionId)}`;
}
