import { messageOf } from 'hookbus/internal/lifecycle';
import { CallError } from 'hookbus/internal/rpc/client';

/** The client's own advice for these is about the options of other commands. */
const ADVICE = new Map<string | undefined, string>([
  ['unauthenticated', "The agent doesn't know you. Sign in with a token from its tokens file."],
  [
    'unreachable',
    "The agent doesn't answer. Check that it runs, and the console's --agent, --agent-tls and --agent-ca.",
  ],
  ['deadline', 'The agent takes too long to answer. Check its log, and its store of conversations.'],
]);

export function codeOf(error: unknown): string | undefined {
  return error instanceof CallError ? error.code : undefined;
}

export function explain(error: unknown): string {
  return ADVICE.get(codeOf(error)) ?? messageOf(error);
}
