import type { Answer, Interrupt } from 'hookbus/proto/agent';
import { describeInterrupt, note } from './describe.js';
import { DEFAULT_ADDRESS } from './options.js';

/** What parses as JSON is JSON, and anything else is text. */
export function toAnswer(interruptId: string, typed: string): Answer {
  try {
    JSON.parse(typed);
    return { interruptId, value: { $case: 'json', value: typed } };
  } catch {
    return { interruptId, value: { $case: 'text', value: typed } };
  }
}

export function showQuestion(interrupt: Interrupt): void {
  for (const line of describeInterrupt(interrupt)) note(line, 'yellow');
}

export function showHowToAnswer(address: string, sessionId: string, interrupts: readonly Interrupt[]): void {
  const answers = interrupts.map(({ id }) => `--answer ${quote(id)}=ANSWER`);
  note('The conversation is paused. Answer with JSON, such as true or false, or with text:', 'reset');
  note(`  ${commandFor('run', address, sessionId)} ${answers.join(' ')}`, 'reset');
}

/** A command line that goes on with the conversation. */
export function commandFor(command: string, address: string, sessionId: string): string {
  const where = address === DEFAULT_ADDRESS ? '' : ` --address ${quote(address)}`;
  return `hookbus ${command}${where} --session ${quote(sessionId)}`;
}

function quote(word: string): string {
  return /^[\w.:/@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
