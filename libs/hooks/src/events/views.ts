import type { Fields } from '../data/value.js';
import type { Decision, Evidence } from './decision.js';
import type { EventType, FieldsOf, ReadsOf, WritesOf } from './event-type.js';
import type { InterruptRequest } from './results.js';
import type { Trail } from './trail.js';

/** The types of an event as each kind of hook sees it. */

export type DeepReadonly<T> = unknown extends T
  ? T
  : T extends Uint8Array
    ? Readonly<Uint8Array>
    : { readonly [K in keyof T]: DeepReadonly<T[K]> };

/** An invocation that has handed work to a sub-agent, and the tool call with which it did. */
export interface Ancestor {
  readonly agent: string;
  readonly sessionId: string;
  readonly invocationId: string;
  readonly toolUseId: string;
}

export interface InvocationContext {
  readonly agent: string;
  readonly sessionId: string;
  readonly invocationId: string;
  /** What the caller passed to `invoke`. A resumed run keeps them. */
  readonly attributes: Readonly<Fields>;
  /** Set when the run goes on from a pause that did not store its caller, so `attributes` say nothing. */
  readonly callerUnknown?: true;
  /** Who the caller was proved to be. A caller of the agent service can claim any attributes, but not this. */
  readonly identity?: string;
  /** Only in a sub-agent: who it works for, from the agent that the caller invoked down to its own parent. */
  readonly ancestors?: readonly Ancestor[];
}

interface Identity<T extends EventType> {
  readonly type: T['name'];
  /** The same if this event is delivered again. */
  readonly id: string;
  /** Shared by a Before event and its After event. */
  readonly stepId: string;
  readonly context: InvocationContext;
  /** Aborts when this hook's answer is no longer wanted. */
  readonly signal: AbortSignal;
  /** Whether this hook is only on trial, so that nothing it writes takes effect. */
  readonly shadow: boolean;
}

interface Blackboards {
  /** JSON that the hooks of one step share. */
  notes: Fields;
  /** JSON that the hooks of one invocation share. */
  invocationState: Fields;
}

interface ConversationState {
  /** JSON that lasts as long as the conversation, and that no model sees. Only hooks with `history` get it. */
  conversationState: Fields;
}

type GuardWrites<T extends EventType> = {
  cancel?: boolean | string;
  /** Up to 8 small values, such as a score, which are kept with this guard's decision. */
  evidence?: Evidence;
} & (T['name'] extends 'ModelText' ? { hold: number } : unknown);

type Approvals<T extends EventType> = T['name'] extends 'BeforeTools' | 'BeforeToolCall'
  ? {
      /** Pauses the run for a person. Once it is resumed, the hook runs again and this returns their answer. */
      interrupt(request: InterruptRequest): unknown;
      /** The attributes of whoever answered this hook's question of that name, or nothing while it is unanswered. */
      answeredBy(name: string): Readonly<Fields> | undefined;
    }
  : unknown;

/** Each view is a union for a union of events, so that one function can be added in a loop over several. */
export type CallbackEvent<T extends EventType> = T extends EventType
  ? Identity<T> & Approvals<T> & Blackboards & ConversationState & DeepReadonly<ReadsOf<T>> & WritesOf<T>
  : never;

export type GuardEvent<T extends EventType> = T extends EventType
  ? Identity<T> &
      Approvals<T> &
      DeepReadonly<Blackboards & ConversationState & Omit<FieldsOf<T>, 'cancel' | 'hold'>> &
      GuardWrites<T>
  : never;

/** The fields are optional because content can be withheld from an observer, or not wanted by it. */
export type ObservedEvent<T extends EventType> = T extends EventType
  ? Identity<T> &
      DeepReadonly<
        Partial<Blackboards & FieldsOf<T>> & {
          /** When the event ended, in milliseconds since 1970. */
          timestamp: number;
          /** Counts the events of the invocation, from 1. */
          sequence: number;
          decisions: Decision[];
          contentWithheld: boolean;
          /** The invocation's trace, if the agent records one. */
          traceId?: string;
          /** On AfterInvocation, for an observer with `withTrail`. */
          trail?: Trail;
        }
      >
  : never;
