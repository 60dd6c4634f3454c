import { type Message, MessageAddedEvent, type Pending, type ToolSpec, type Usage } from 'hookbus';
import type { Chain } from 'hookbus/internal/chain';
import type { Model } from 'hookbus/models';
import type { StreamEvent } from '../stream-event.js';
import type { Tool } from '../tool.js';

/** What an agent is, apart from its hooks and its conversation. */
export interface Setup {
  readonly model: Model;
  readonly systemPrompt: string | undefined;
  readonly tools: ReadonlyMap<string, Tool>;
  readonly toolSpecs: ToolSpec[];
  readonly maxTurns: number;
  readonly maxAttempts: number;
  readonly promptDuringPause: 'decline' | 'refuse';
}

/** What lasts from one invocation to the next. While one runs, `history` is replaced and never edited. */
export interface Conversation {
  history: Message[];
  pending: Pending | undefined;
}

/** One invocation under way: what its steps share. */
export interface Run extends Setup {
  readonly conversation: Conversation;
  readonly chain: Chain;
  readonly signal: AbortSignal;
  readonly usage: Usage;
  /** Missing when nobody is listening. */
  readonly emit: ((event: StreamEvent) => void) | undefined;
}

/** Why nothing new may start, if there is a reason. */
export function stoppage({ signal, chain }: Run): 'cancelled' | 'hook_failed' | undefined {
  if (chain.failure) return 'hook_failed';
  return signal.aborted ? 'cancelled' : undefined;
}

export function throwIfStopped({ signal, chain }: Run): void {
  signal.throwIfAborted();
  if (chain.failure) throw chain.failure;
}

/** Appends a message. If a hook fails on it, it is withheld, and `standIn` keeps the conversation valid. */
export async function addMessage(run: Run, message: Message, standIn?: Message): Promise<void> {
  const { conversation, chain } = run;
  const { history } = conversation;
  const { fields, failure } = await chain.fire(MessageAddedEvent, { message, history: [...history, message] });
  if (!failure) conversation.history = fields.history;
  else {
    if (standIn) conversation.history = [...history, standIn];
    throwIfStopped(run);
  }
}
