import type { InvocationContext } from 'hookbus';
import { type ConversationIdentity, conversationOf } from 'hookbus/internal/contract';
import { SentValues } from '../wire/sent-values.js';
import { Snapshots } from '../wire/snapshots.js';
import { ValueNames } from '../wire/value-names.js';

/** What a reply wrote, for the same hook's next reply to refer to. */
export interface LastReply {
  readonly call: number;
  readonly values: readonly unknown[];
}

/** What an agent and one replica share of a conversation. */
export interface Shared {
  readonly replica: string;
  readonly sent: SentValues;
  /** By hook. They share nothing with the conversation, so they may outlast their invocation. */
  readonly lastReplies: Map<string, LastReply>;
}

interface Memory {
  readonly snapshots: Snapshots;
  /** By service, for the replica that it last used. */
  readonly shared: Map<string, Shared>;
}

/** It needs no bound of its own, as it lives only as long as the conversation does in this process. */
const memories = new WeakMap<ConversationIdentity, Memory>();

/** One invocation's use of what this process remembers of its conversation. */
export class ConversationLink {
  /** Empty if nothing may outlast the invocation. */
  readonly id: string;
  readonly names: ValueNames;
  readonly #memory: Memory;

  constructor(context: InvocationContext) {
    const identity = conversationOf(context);
    this.id = identity?.id ?? '';
    this.#memory = (identity && memories.get(identity)) ?? { snapshots: new Snapshots(), shared: new Map() };
    if (identity) memories.set(identity, this.#memory);
    this.names = new ValueNames(this.#memory.snapshots);
  }

  sharedWith(address: string, replica: string): Shared {
    const known = this.#memory.shared.get(address);
    if (known?.replica === replica && this.id) return known;
    const shared = { replica, sent: new SentValues(), lastReplies: new Map() };
    this.#memory.shared.set(address, shared);
    return shared;
  }
}
