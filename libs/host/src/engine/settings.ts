import type {
  ErrorInfo,
  HookProvider,
  HookRef,
  HookRegistry,
  InvocationContext,
  Message,
  Pending,
  ToolResult,
  ToolUse,
  Usage,
} from 'hookbus';
import type { HookSource, Registered } from 'hookbus/internal/contract';
import type { Caller } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';
import type { Cancellation } from '../approvals/approvals.js';
import type { Chain, ChainOptions, Instruments } from '../chain/chain.js';
import type { WriteLimits } from '../chain/write-limits.js';

/** What a host tells the engine: once about itself, and then about each invocation. */

export interface HostOptions {
  /** What a hook's `agents` option matches. The default is `agent`. */
  readonly name?: string | undefined;
  /** Providers that run in this process. */
  readonly hooks?: readonly HookProvider[] | undefined;
  /** Providers that run in other processes: what `connectBus` returns. */
  readonly bus?: HookSource | undefined;
  /** The most attempts that hooks may ask for at one model or tool call. The default is 10. */
  readonly maxAttempts?: number | undefined;
  /** The most follow-up prompts in a row that hooks may ask for. The default is 10, and for a `Host` 0. */
  readonly maxFollowUps?: number | undefined;
  /** How many levels of sub-agents may work below this agent. The default is 5, and the most is 10. */
  readonly maxDepth?: number | undefined;
  /** What a new prompt does during a pause: it declines the pending calls, which is the default, or is itself refused. */
  readonly promptDuringPause?: 'decline' | 'refuse' | undefined;
  /** The services on the bus that may write `pending`, to restore a pause. Such a service can approve any call. */
  readonly pendingWriters?: readonly string[] | undefined;
  readonly limits?: WriteLimits | undefined;
  /** Gives the host's own errors the codes that hooks know, such as `throttled`. */
  readonly describeError?: ((error: unknown) => ErrorInfo) | undefined;
}

export interface Settings extends HostOptions {
  /** Holds the providers of this process. */
  readonly registry: HookRegistry;
  /** The providers that manage this agent's own conversation and retries. Sub-agents don't inherit their callbacks. */
  readonly managers?: readonly string[];
  /** These check and copy what a host of someone else's hands over. Our own hosts have done that already. */
  readonly checks?: {
    readInput(messages: readonly Message[]): Message[];
    readMessage(message: Message): Message;
    readModelCall<Call>(call: Call): Call;
  };
}

/** What lasts from one invocation to the next. The engine assigns to these fields, and never edits their values. */
export interface Conversation {
  history: Message[];
  pending?: Pending | undefined;
  /** What hooks keep in `conversationState`. It may hold keys and personal data, so store it as you do the history. */
  state?: Fields | undefined;
}

/** The state that an invocation starts from. */
export interface Start {
  /** The engine keeps this object up to date, whether the invocation succeeds or fails. */
  readonly conversation: Conversation;
  /** By interrupt id, the answers to the conversation's pause. */
  readonly answers?: Readonly<Fields> | undefined;
  /** Whose stored conversation this is, when someone else answers. */
  readonly owner?: string | undefined;
  /** The `followUp` of the invocation before, if this one sends it. */
  readonly follows?: FollowUp | undefined;
  /** Stops the invocation, whose steps then reject with the signal's reason. */
  readonly signal: AbortSignal;
  /** Gets what the caller may see, as soon as the hooks allow it. If it throws, the invocation is aborted. */
  readonly onProgress?: ((event: Progress) => void) | undefined;
  /** What `traceInvocation` of `hookbus/telemetry` hands over, to record a span for each event and hook. */
  readonly instruments?: Instruments | undefined;
}

/** A prompt that a hook has asked for on AfterInvocation, with what the next invocation takes over. */
export interface FollowUp {
  readonly message: Message;
  /** Counts from 1. */
  readonly number: number;
  /** It stays the caller's, even if the invocation before it was started by an approver. */
  readonly context: InvocationContext;
  readonly invocationState: Fields;
  /** Of all the invocations that have led to it. */
  readonly usage: Usage;
}

/** An invocation's place among those that work for one caller. */
export interface Generation {
  readonly settings: Settings;
  readonly name: string;
  /** The agent's own hooks, as they were when the invocation began. */
  readonly registered: Registered;
  readonly parent: Generation | undefined;
}

/** What only our own hosts and the engine itself can start an invocation with. */
export interface OwnStart extends Start, Pick<ChainOptions, 'inTurn'> {
  /** What the hooks' `invocationState` starts as. */
  readonly invocationState?: Fields | undefined;
  /** For a sub-agent: the invocation that has delegated to it. */
  readonly parent?: { readonly chain: Chain; readonly generation: Generation; countUsage(usage: Usage): void };
  /** For a sub-agent: who gave `answers`, and whether all that they answered, here or elsewhere, had expired. */
  readonly approver?: Caller;
  readonly tooLate?: Cancellation | false;
}

export type Progress =
  /** More of the current reply. */
  | { type: 'text'; text: string }
  /** The text of the current reply so far is void: it was retried, rewritten or withheld. */
  | { type: 'reset' }
  /** A call, as the hooks left it. It ends the current reply. */
  | { type: 'toolUse'; toolUse: ToolUse }
  | { type: 'toolResult'; toolResult: ToolResult; cancelledBy?: HookRef };
