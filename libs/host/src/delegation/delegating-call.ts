import { randomUUID } from 'node:crypto';
import {
  HookbusError,
  type HookRef,
  type Interrupt,
  type InvocationContext,
  type InvocationResult,
  type Message,
  type ToolUse,
  toolUsesOf,
} from 'hookbus';
import type { PausedCall } from 'hookbus/internal/events';
import type { Approvals } from '../approvals/approvals.js';
import type { Conversation, Generation, OwnStart, Settings } from '../engine/settings.js';
import { type InvocationState, outOfOrder } from '../engine/state.js';
import { AgentError } from '../errors.js';

const DEFAULT_MAX_DEPTH = 5;

/** An agent that a tool hands its call to. The engine says how it begins, and its own loop does the rest. */
export interface SubAgent {
  readonly name: string;
  readonly settings: Settings;
  /** What its conversation starts from. */
  readonly history: Message[];
  /** The tool's own, which may abort before the invocation does. */
  readonly signal: AbortSignal;
  /** `start` has answers if the sub-agent goes on from a pause. It then takes no prompt. */
  run(sender: InvocationContext, start: OwnStart): Promise<InvocationResult>;
}

/** Runs a sub-agent under the hooks of a tool call's invocation. It rejects if the sub-agent pauses or is refused. */
export type Delegate = (subAgent: SubAgent) => Promise<InvocationResult>;

/** What one attempt at a tool call has handed to a sub-agent. */
export class DelegatingCall {
  /** Set once the sub-agent has paused, whatever the tool then makes of that. */
  paused: PausedCall | undefined;
  cancelledBy: HookRef | undefined;
  #started = false;
  readonly #ended = new AbortController();

  constructor(
    private readonly state: InvocationState,
    private readonly approvals: Approvals,
    private readonly call: ToolUse,
    /** Where the call's sub-agent had got to, if the batch goes on from its pause. */
    private readonly earlier: PausedCall | undefined,
  ) {}

  async run(subAgent: SubAgent): Promise<InvocationResult> {
    const { state, call } = this;
    // After a pause, nobody could tell which of several sub-agents had ended already.
    if (this.#started) throw outOfOrder('delegate()', 'a tool call can have only one sub-agent');
    this.#started = true;
    state.throwIfFailedOrAborted();
    checkDepth(state.generation, subAgent.name);

    const { name: agent } = subAgent;
    const earlier = this.earlier?.tool === call.name && this.earlier.agent === agent ? this.earlier : undefined;
    if (this.earlier && !earlier) {
      throw new HookbusError('changed', 'The call was not finished: the sub-agent that began it has been replaced.');
    }
    const sessionId = earlier?.sessionId ?? randomUUID();
    const conversation: Conversation = { history: earlier?.history ?? subAgent.history, pending: earlier?.pending };
    const result = await state.subAgents.run([subAgent.signal, this.#ended.signal], (signal) =>
      subAgent.run(this.#contextOf(agent, sessionId), {
        conversation,
        signal,
        invocationState: state.chain.invocationState,
        parent: state,
        ...(earlier && this.approvals.handedDown(earlier.pending)),
      }),
    );

    const { history, pending } = conversation;
    if (pending && !result.cancelledBy) {
      this.paused = { toolUseId: call.toolUseId, tool: call.name, agent, sessionId, history, pending };
      throw new HookbusError('interrupted', `The run pauses here until the questions of "${agent}" are answered.`);
    }
    this.cancelledBy = result.cancelledBy;
    if (result.cancelledBy) throw new HookbusError('cancelled', result.text);
    return result;
  }

  /** Stops a sub-agent that its tool has not waited for. It would go on acting while its parent is told something else. */
  end(): void {
    this.#ended.abort(new DOMException("The sub-agent's tool call has ended.", 'AbortError'));
  }

  #contextOf(name: string, ownSessionId: string): InvocationContext {
    const { agent, sessionId, invocationId, ancestors = [], ...caller } = this.state.chain.context;
    const parent = { agent, sessionId, invocationId, toolUseId: this.call.toolUseId };
    const own = { agent: name, sessionId: ownSessionId, invocationId: randomUUID() };
    return { ...own, ...caller, ancestors: [...ancestors, parent] };
  }
}

/** A sub-agent's questions as its parent's caller gets them: each with the calls that it is about. */
export function questionsOf({ agent: name, history, pending }: PausedCall): Interrupt[] {
  const calls = toolUsesOf(history.at(-1));
  return pending.interrupts.map((question) => {
    if (question.subAgent) return question;
    const toolUse = question.toolUse ?? calls.find(({ toolUseId }) => toolUseId === question.toolUseId);
    return { ...question, ...(toolUse && { toolUse }), subAgent: { name, toolUses: toolUse ? [toolUse] : calls } };
  });
}

/** Each ancestor's limit counts from itself, so that none can raise that of another. Only the outermost has a default. */
function checkDepth(parent: Generation, name: string): void {
  let depth = 1;
  for (let ancestor: Generation | undefined = parent; ancestor; ancestor = ancestor.parent, depth++) {
    const { maxDepth = ancestor.parent ? Infinity : DEFAULT_MAX_DEPTH } = ancestor.settings;
    if (depth <= maxDepth) continue;
    const problem = `it would be ${depth} deep below "${ancestor.name}", whose maxDepth is ${maxDepth}`;
    throw new AgentError('too_deep', `The sub-agent "${name}" was not started: ${problem}. Do the task without it.`);
  }
}
