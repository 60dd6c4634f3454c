import type { InvocationContext } from 'hookbus';
import type { Halt, HookCall, HookSpec } from 'hookbus/internal/contract';
import { assertFits, decodeJson, type Fields, InvalidValue } from 'hookbus/internal/values';
import type { Call, Open } from 'hookbus/proto/bus';
import type { TraceCarrier } from 'hookbus/telemetry';
import { decodeApproval } from '../wire/approval.js';
import { ReplyBase } from '../wire/changes.js';
import { isPlainContent, readFields } from '../wire/content.js';
import { contextSchema } from '../wire/context.js';
import { digestOfSession } from '../wire/digests.js';
import { HeldValues } from '../wire/held-values.js';
import { isToken } from '../wire/subjects.js';
import type { ConversationCache } from './conversation-cache.js';
import { type TransferBudget, Transfers } from './transfers.js';

/** What a replica keeps for one invocation, from its `open` to its `close`. */
export class OpenInvocation {
  readonly agent: string;
  readonly context: InvocationContext;
  readonly transfers: Transfers;
  /** By call, how to stop the hooks that are queued or running. */
  readonly running = new Map<number, Halt>();
  readonly openedAt = performance.now();
  /** When the agent last sent anything for it. */
  heardAt = performance.now();

  /** What the AfterInvocation callbacks get if the agent is lost. */
  readonly lastSeen = {
    notes: {} as unknown,
    invocationState: {} as unknown,
    history: [] as unknown,
    conversationState: {} as unknown,
  };
  lastTrace: TraceCarrier = {};
  /** The AfterInvocation hooks that the agent itself has called, or never would. */
  readonly concluded: Set<string>;
  /** The AfterInvocation hooks that are shadows for this agent. */
  readonly shadowed: readonly string[];

  #held: HeldValues | undefined;
  #session: string | undefined;

  /** Throws `InvalidValue`. */
  constructor(
    { agent, contextJson, disabled, shadowed }: Open,
    budget: TransferBudget,
    private readonly cache: ConversationCache,
  ) {
    const context = decodeJson(contextJson);
    assertFits(contextSchema, context);
    if (!isToken(agent)) throw new InvalidValue('it names no agent');
    this.agent = agent;
    this.concluded = new Set(disabled);
    this.shadowed = shadowed;
    this.context = context;
    this.transfers = new Transfers(budget);
  }

  /** What is held of the conversation with this id. A lease has only one, so it goes by the first that it is told. */
  heldOf(conversation: string): HeldValues {
    if (!this.#held && conversation) {
      this.#session = digestOfSession(this.context);
      this.#held = this.cache.take(this.#session, conversation);
    }
    this.#held ??= new HeldValues();
    return this.#held;
  }

  /** Throws `InvalidValue`. Calls must be read in the order in which they came, even those that won't run. */
  read({ eventId, stepId, conversation, fields: content, approvalJson, trace, shadow }: Call): HookCall {
    if (!content) throw new InvalidValue('it has no fields');
    if (content.digests.length === 0 && content.definitionsJson.length + content.attachments.length > 0) {
      throw new InvalidValue('its values have no digests, so the agent is older than this worker and must be upgraded');
    }
    this.lastTrace = trace;
    const fields = isPlainContent(content) ? readFields(content.json) : this.heldOf(conversation).read(content);
    const call = { id: eventId, stepId, context: this.context, fields, shadow };
    return approvalJson ? { ...call, ...decodeApproval(approvalJson) } : call;
  }

  baseOfReply({ hook, lastReply }: Call, { fields }: HookCall): ReplyBase {
    return new ReplyBase(fields, lastReply ? this.#held?.writtenIn(`${this.agent} ${hook}`, lastReply) : undefined);
  }

  keepReply({ hook, id }: Call, { written }: ReplyBase): void {
    if (written) this.#held?.keepWritten(`${this.agent} ${hook}`, id, written);
  }

  remember({ name, event }: HookSpec, { shadow }: HookCall, fields: Readonly<Fields>): void {
    const { notes, invocationState, history, conversationState } = fields;
    if (event === 'AfterInvocation') this.concluded.add(name);
    if (shadow) return;
    if (notes && event === 'BeforeInvocation') this.lastSeen.notes = notes;
    if (invocationState) this.lastSeen.invocationState = invocationState;
    if (history) this.lastSeen.history = history;
    if (conversationState) this.lastSeen.conversationState = conversationState;
  }

  cancel(call: number): void {
    this.running.get(call)?.halt(new DOMException('The agent no longer wants this answer.', 'AbortError'));
    this.transfers.drop(call);
  }

  close(): void {
    for (const call of this.running.keys()) this.cancel(call);
    this.transfers.dropAll();
    if (this.#session && this.#held) this.cache.giveBack(this.#session, this.#held);
  }

  /** For a lost agent, whose conversation is likely to have gone with it. */
  uncache(): void {
    if (this.#session) this.cache.forget(this.#session);
  }
}
