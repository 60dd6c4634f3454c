import type { InvocationContext } from 'hookbus';
import type { Halt, HookCall, HookSpec } from 'hookbus/internal/contract';
import { assertFits, decodeJson, type Fields, InvalidValue } from 'hookbus/internal/values';
import type { Call, Open } from 'hookbus/proto/bus';
import type { TraceCarrier } from 'hookbus/telemetry';
import { decodeApproval } from '../wire/approval.js';
import { contextSchema } from '../wire/context.js';
import { SharedValues } from '../wire/shared-values.js';
import { isToken } from '../wire/subjects.js';
import { type TransferBudget, Transfers } from './transfers.js';

/** What a replica keeps for one invocation, from its `open` to its `close`. */
export class OpenInvocation {
  readonly agent: string;
  readonly context: InvocationContext;
  readonly transfers: Transfers;
  /** By call, how to stop the hooks that are queued or running. */
  readonly running = new Map<number, Halt>();
  /** When the agent last sent anything for it. */
  heardAt = performance.now();

  /** What the AfterInvocation callbacks get if the agent is lost. */
  readonly lastSeen = { notes: {} as unknown, invocationState: {} as unknown, history: [] as unknown };
  lastTrace: TraceCarrier = {};
  /** The AfterInvocation hooks that the agent itself has called, or never would. */
  readonly concluded: Set<string>;
  /** The AfterInvocation hooks that are shadows for this agent. */
  readonly shadowed: readonly string[];

  shared = new SharedValues('worker');
  #epoch = 0;

  /** Throws `InvalidValue`. */
  constructor({ agent, contextJson, disabled, shadowed }: Open, budget: TransferBudget) {
    const context = decodeJson(contextJson);
    assertFits(contextSchema, context);
    if (!isToken(agent)) throw new InvalidValue('it names no agent');
    this.agent = agent;
    this.concluded = new Set(disabled);
    this.shadowed = shadowed;
    this.context = context;
    this.transfers = new Transfers(budget);
  }

  /** Throws `InvalidValue`. Calls must be read in the order in which they came, even those that won't run. */
  read({ eventId, stepId, epoch, fields, approvalJson, trace, shadow }: Call): HookCall {
    if (epoch !== this.#epoch) {
      this.#epoch = epoch;
      this.shared = new SharedValues('worker');
    }
    if (!fields) throw new InvalidValue('it has no fields');
    this.lastTrace = trace;
    const call = { id: eventId, stepId, context: this.context, fields: this.shared.decode(fields), shadow };
    return approvalJson ? { ...call, ...decodeApproval(approvalJson) } : call;
  }

  remember({ name, event }: HookSpec, { shadow }: HookCall, { notes, invocationState, history }: Fields): void {
    if (event === 'AfterInvocation') this.concluded.add(name);
    if (shadow) return;
    if (notes && event === 'BeforeInvocation') this.lastSeen.notes = notes;
    if (invocationState) this.lastSeen.invocationState = invocationState;
    if (history) this.lastSeen.history = history;
  }

  cancel(call: number): void {
    this.running.get(call)?.halt(new DOMException('The agent no longer wants this answer.', 'AbortError'));
    this.transfers.drop(call);
  }

  close(): void {
    for (const call of this.running.keys()) this.cancel(call);
    this.transfers.dropAll();
  }
}
