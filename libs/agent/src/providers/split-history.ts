import type { Message } from 'hookbus';

export interface Split {
  /** Everything before the most recent messages. It is a valid conversation in itself. */
  readonly older: Message[];
  /** The current prompt and the most recent messages. */
  readonly kept: Message[];
}

/** This many user messages in a row are always kept together. */
const PROMPT_MESSAGES = 4;

export const isPrompt = ({ role, content }: Message) => role === 'user' && !content.some((block) => block.toolResult);

/**
 * Keeps at most `limit` messages, starting with a prompt, and never parts a tool call from its result.
 * The current prompt and the latest exchange stay even if they alone are past the limit.
 */
export function splitHistory(messages: readonly Message[], limit: number): Split {
  const earliest = messages.length - limit;
  if (earliest <= 0) return { older: [], kept: [...messages] };
  const splitAt = (start: number, prompt: Message[] = []) => ({
    older: messages.slice(0, start),
    kept: [...prompt, ...messages.slice(start)],
  });

  // A hook may have added to the prompt, so it is the last run of prompts, within reason.
  const promptEnd = messages.findLastIndex(isPrompt) + 1;
  const runStart = messages.slice(0, promptEnd).findLastIndex((message) => !isPrompt(message)) + 1;
  const promptStart = Math.max(runStart, promptEnd - Math.max(PROMPT_MESSAGES, Math.ceil(limit / 2)));

  const wholeTurns = messages.findIndex((message, index) => index >= earliest && isPrompt(message));
  if (wholeTurns >= 0 && wholeTurns <= promptStart) return splitAt(wholeTurns);

  // The current turn alone is too long, so its middle goes.
  const prompt = messages.slice(promptStart, promptEnd);
  const isReply = (message: Message) => message.role === 'assistant';
  const fitting = messages.findIndex((message, index) => index >= earliest + prompt.length && isReply(message));
  return splitAt(fitting >= 0 ? fitting : Math.max(messages.findLastIndex(isReply), promptEnd), prompt);
}
