import type { ErrorInfo, HookRef, Message, Pending, ToolResult, ToolUse } from 'hookbus';
import type { HookSource } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import type { Instruments } from '../chain/chain.js';

/** What a host tells the engine: once about itself, and then about each invocation. */

export const DEFAULT_MAX_ATTEMPTS = 10;

export interface Settings {
  readonly sources: readonly HookSource[];
  readonly maxAttempts: number;
  readonly promptDuringPause?: 'decline' | 'refuse';
  readonly pendingWriters?: readonly string[];
  /** False for a host that stores its pauses itself, so that no hook may restore one. */
  readonly hooksKeepPauses: boolean;
  /** Whether a hook stores conversations, and checks who owns them. */
  readonly hasSessionStore: () => boolean;
  /** Gives the host's own errors the codes that hooks know, such as `throttled`. */
  readonly describeError?: (error: unknown) => ErrorInfo;
  /** These check and copy the messages that the host hands over. They are missing if it has done that already. */
  readonly checks?: { readInput(messages: readonly Message[]): Message[]; readMessage(message: Message): Message };
}

/** What lasts from one invocation to the next. The engine assigns to both fields, and never edits their values. */
export interface Conversation {
  history: Message[];
  pending?: Pending | undefined;
}

/** The state that an invocation starts from. */
export interface Start {
  /** The engine keeps this object up to date, whether the invocation succeeds or fails. */
  readonly conversation: Conversation;
  /** By interrupt id, the answers to the conversation's pause. */
  readonly answers?: Readonly<Fields> | undefined;
  /** Whose stored conversation this is, when someone else answers. */
  readonly owner?: string | undefined;
  /** Stops the invocation, whose steps then reject with the signal's reason. */
  readonly signal: AbortSignal;
  /** Gets what the caller may see, as soon as the hooks allow it. It must not throw, or edit an event. */
  readonly onProgress?: ((event: Progress) => void) | undefined;
  /** What `traceInvocation` of `hookbus/telemetry` hands over, to record a span for each event and hook. */
  readonly instruments?: Instruments | undefined;
}

export type Progress =
  /** More of the current reply. */
  | { type: 'text'; text: string }
  /** The text of the current reply so far is void: it was retried, rewritten or withheld. */
  | { type: 'reset' }
  /** A call, as the hooks left it. It ends the current reply. */
  | { type: 'toolUse'; toolUse: ToolUse }
  | { type: 'toolResult'; toolResult: ToolResult; cancelledBy?: HookRef };
