import type { ErrorInfo, HookProvider, HookRef, HookRegistry, Message, Pending, ToolResult, ToolUse } from 'hookbus';
import type { HookSource } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import type { Instruments } from '../chain/chain.js';
import type { WriteLimits } from '../chain/write-limits.js';

/** What a host tells the engine: once about itself, and then about each invocation. */

export interface HostOptions {
  /** What a hook's `agents` option matches. The default is `agent`. */
  readonly name?: string;
  /** Providers that run in this process. */
  readonly hooks?: readonly HookProvider[];
  /** Providers that run in other processes: what `connectBus` returns. */
  readonly bus?: HookSource;
  /** The most attempts that hooks may ask for at one model or tool call. The default is 10. */
  readonly maxAttempts?: number;
  /** What a new prompt does during a pause: it declines the pending calls, which is the default, or is itself refused. */
  readonly promptDuringPause?: 'decline' | 'refuse';
  /** The services on the bus that may write `pending`, to restore a pause. Such a service can approve any call. */
  readonly pendingWriters?: readonly string[];
  readonly limits?: WriteLimits;
  /** Gives the host's own errors the codes that hooks know, such as `throttled`. */
  readonly describeError?: (error: unknown) => ErrorInfo;
}

export interface Settings extends HostOptions {
  /** Holds the providers of this process. */
  readonly registry: HookRegistry;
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
