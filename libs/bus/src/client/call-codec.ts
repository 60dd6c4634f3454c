import type { InvocationContext } from 'hookbus';
import type { HookCall, HookSpec, Outcome } from 'hookbus/internal/contract';
import { copy, type Fields, isPlainJson } from 'hookbus/internal/values';
import type { Content } from 'hookbus/proto/bus';
import { ReplyBase } from '../wire/changes.js';
import { plainContent } from '../wire/content.js';
import type { ReplyKind } from '../wire/envelopes.js';
import { fromReply } from '../wire/outcomes.js';
import { splitFields } from '../wire/shared-fields.js';
import type { ConversationLink, LastReply, Shared } from './conversation-link.js';

/** Sending a shorter list costs less than the round trip that asks whether the replica has it. */
const MIN_LENGTH_TO_ASK = 24;

/** Gives the same link for all of an invocation's services. A stored conversation is known only once it is claimed. */
export type LinkSource = (context: InvocationContext) => ConversationLink;

export interface Encoded {
  readonly fields: Content;
  readonly conversation: string;
  readonly lastReply: LastReply | undefined;
  /** Of the belief from which `fields` was made. */
  readonly revision: number;
}

/** Turns one lease's events into content, by what its replica is believed to hold, and its replies into outcomes. */
export class CallCodec {
  #state: { link: ConversationLink; shared: Shared; lastReplies: Map<string, LastReply> } | undefined;

  constructor(
    private readonly peer: { readonly address: string; readonly replica: string; readonly caches: boolean },
    private readonly linkFor: LinkSource,
  ) {}

  /** The id of the conversation, if the replica may well have much of it from another agent process. */
  worthRecalling({ context, fields }: HookCall): string | undefined {
    const { messages, history } = fields as { messages?: unknown[]; history?: unknown[] };
    if (!this.peer.caches || Math.max(messages?.length ?? 0, history?.length ?? 0) < MIN_LENGTH_TO_ASK)
      return undefined;
    const { link, shared } = this.#stateFor(context);
    return link.id && shared.sent.isBlank ? link.id : undefined;
  }

  /** Calls that miss together get the same news, and only the first of them may act on it. */
  correct(held: readonly string[], revision?: number): void {
    const sent = this.#state?.shared.sent;
    if (revision === undefined || revision === sent?.revision) sent?.correct(held);
  }

  encode({ name }: HookSpec, { context, fields }: HookCall): Encoded {
    const split = splitFields(fields);
    if (split.lists.size === 0 && isPlainJson(split.whole)) {
      return { fields: plainContent(fields), conversation: '', lastReply: undefined, revision: 0 };
    }
    const { link, shared, lastReplies } = this.#stateFor(context);
    const lastReply = lastReplies.get(name) ?? shared.lastReplies.get(name);
    const content = this.peer.caches ? shared.sent.encode(split, link.names) : plainContent(fields);
    return { fields: content, conversation: link.id, lastReply, revision: shared.sent.revision };
  }

  /** Throws `InvalidValue`. */
  decode(
    reply: ReplyKind | undefined,
    sent: { id: number; spec: HookSpec; call: HookCall; encoded: Encoded },
  ): Outcome {
    const { id, spec, call, encoded } = sent;
    const state = this.#state;
    const base = new ReplyBase(call.fields, encoded.lastReply?.values, state?.link.names.digestOfBytes);
    const outcome = fromReply(reply, base);
    if (state && base.written && 'changes' in outcome) {
      const lastReply = { call: id, values: base.written };
      state.lastReplies.set(spec.name, lastReply);
      // Only a model call's edits are made again and again.
      if (spec.event === 'BeforeModelCall')
        state.shared.lastReplies.set(spec.name, lasting(lastReply, outcome.changes));
    }
    return outcome;
  }

  #stateFor(context: InvocationContext) {
    if (!this.#state) {
      const link = this.linkFor(context);
      this.#state = { link, shared: link.sharedWith(this.peer.address, this.peer.replica), lastReplies: new Map() };
    }
    return this.#state;
  }
}

/** The state is handed to the host's user, who may edit it in place before the next invocation. The rest goes to the model. */
function lasting({ call, values }: LastReply, { conversationState }: Fields): LastReply {
  return { call, values: values.map((value) => (value === conversationState ? copy(value) : value)) };
}
