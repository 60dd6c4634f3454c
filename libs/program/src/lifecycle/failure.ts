import { inspect } from 'node:util';
import { safeText } from '../terminal/terminal.js';
import { exit } from './lifecycle.js';

/** Runs a program. This is the one place where an error becomes a short message and exit code 1. */
export function runMain(main: () => Promise<unknown>): void {
  // A reader that has left, such as "head", is no reason to crash in the middle of a clean stop.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  process.on('uncaughtException', (error) => void fail(describeUncaught(error), error));
  main().catch((error: unknown) => fail(messageOf(error), error));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The message is left out, because an error that escapes from a hook may quote the conversation. */
function describeUncaught(error: unknown): string {
  const { name, stack = '', message } = error instanceof Error ? error : { name: 'value', stack: '', message: '' };
  const frames = stack.slice(stack.indexOf(message) + message.length);
  const place = /^ {4}at (?!.*\bnode:)(.+)$/m.exec(frames)?.[1];
  return `An uncaught ${name}${place ? ` at ${place}` : ''} ended the process. Set HOOKBUS_DEBUG=1 to see all of it.`;
}

function fail(message: string, error: unknown): Promise<never> {
  const details = process.env.HOOKBUS_DEBUG ? `\n${inspect(error)}` : '';
  process.stderr.write(`error: ${safeText(message + details)}\n`);
  return exit(1);
}
