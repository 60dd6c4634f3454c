import { randomUUID } from 'node:crypto';
import {
  type InvocationContext,
  type InvocationResult,
  type Message,
  type ToolResult,
  type ToolResultBlock,
  type ToolSpec,
  type ToolUse,
  toolUsesOf,
} from 'hookbus';
import type { AllowedCall, Conversation, HostTools, Start } from 'hookbus/host';
import { IDENTITY_ATTRIBUTE } from 'hookbus/internal/approvals';
import { Invocation, NO_RESULT, readMessage } from 'hookbus/internal/engine';
import { MCP_CLIENT_MODEL_ID } from 'hookbus/internal/events';
import { traceInvocation, traceToolRun } from 'hookbus/telemetry';
import { refuseInexactNumbers } from '../content/numbers.js';
import type { Gateway } from '../gateway.js';
import type { Incoming } from '../peer.js';
import { Conversations } from './conversations.js';
import { type Questions, Unanswered } from './questions.js';

/**
 * The model is the client's, and the gateway sees only what goes to it and comes from it. Hooks are shown those moments
 * as model calls, so that one which hides a tool, or edits what a model reads, binds here too.
 */
const CLIENT = { modelId: MCP_CLIENT_MODEL_ID, provider: 'mcp' };
const NO_REPLY: Message = { role: 'assistant', content: [] };
/** A hook whose question is new each time would otherwise ask for ever. */
const MAX_PAUSES = 10;

export interface Call extends Omit<ToolUse, 'toolUseId'> {
  /** The server's tools. A request for anything else has none, and can't be hidden. */
  readonly toolSpecs?: ToolSpec[];
  readonly tools: HostTools;
  run(call: AllowedCall): Promise<ToolResultBlock[]>;
}

export type Verdict<T> = { readonly passed: T } | { readonly refused: string };

/** Runs the requests of one session on the engine, each as an invocation. */
export class Judge {
  readonly #caller: Omit<InvocationContext, 'invocationId'>;
  readonly #conversations = new Conversations();

  constructor(
    private readonly gateway: Gateway,
    private readonly questions: Questions,
    identity: string | undefined,
  ) {
    const attributes = { ...gateway.attributes, ...(identity && { [IDENTITY_ATTRIBUTE]: identity }) };
    // Not the id of the HTTP session, which would be a key to it in every trace and audit log.
    this.#caller = { agent: gateway.name, sessionId: randomUUID(), attributes, ...(identity && { identity }) };
  }

  /** The tools that the client may see. */
  async list(toolSpecs: ToolSpec[], signal: AbortSignal): Promise<Verdict<ToolSpec[]>> {
    let passed: ToolSpec[] = [];
    const ended = await this.#conversations.lend((conversation) =>
      this.#invoke({ conversation, signal }, async (invocation) => {
        passed = (await showClient(invocation, toolSpecs))?.toolSpecs ?? [];
      }),
    );
    return ended.cancelledBy ? { refused: ended.text } : { passed };
  }

  /** The result that the client may read. The caller is also the approver of whatever the hooks ask. */
  call(call: Call, request: Incoming): Promise<Verdict<ToolResult>> {
    return this.#conversations.lend((conversation) => this.#call(call, request, conversation));
  }

  async #call(call: Call, request: Incoming, conversation: Conversation): Promise<Verdict<ToolResult>> {
    const { name, input, toolSpecs } = call;
    const message = readMessage({
      role: 'assistant',
      content: [{ toolUse: { toolUseId: randomUUID(), name, input } }],
    });
    refuseInexactNumbers(input);
    const start = { conversation, signal: request.signal };
    let passed: ToolResult | undefined;
    const finish = async (invocation: Invocation) => {
      if (invocation.result) return;
      const batch = await invocation.tools(call.tools);
      await batch.run((allowed) => call.run(allowed), traceToolRun);
      if (invocation.result) return;
      const shown = invocation.hasModelHooks ? (await showClient(invocation))?.messages : conversation.history;
      passed = resultIn(shown ?? [], batch.steps[0]?.requested.toolUseId);
    };

    let ended = await this.#invoke(start, async (invocation) => {
      if (toolSpecs && invocation.hasModelHooks) await showClient(invocation, toolSpecs, message);
      else await invocation.message(message);
      await finish(invocation);
    });
    for (let pauses = 1; ended.stopReason === 'interrupt'; pauses++) {
      if (pauses > MAX_PAUSES) throw new Unanswered(`the hooks still ask after ${MAX_PAUSES} answers`);
      const answers = await this.questions.ask(ended.interrupts, toolUsesOf(ended.message)[0] as ToolUse, request);
      ended = await this.#invoke({ ...start, answers }, finish);
    }
    if (ended.cancelledBy) return { refused: ended.text };
    return passed ? { passed } : { refused: NO_RESULT.cancelled };
  }

  #invoke(start: Start, work: (invocation: Invocation) => Promise<void>): Promise<InvocationResult> {
    const context = { ...this.#caller, invocationId: randomUUID() };
    return traceInvocation(context, CLIENT, async (instruments) => {
      const { inTurn } = this.#conversations;
      const invocation = await Invocation.begin(this.gateway.engine, context, { ...start, instruments, inTurn });
      try {
        if ((await invocation.input()).type === 'proceed') await work(invocation);
      } catch (error) {
        return invocation.end({ error });
      }
      return invocation.end();
    });
  }
}

/** Takes a model step in which the client gives `message`. Resolves with what the client may see, unless that is refused. */
async function showClient(invocation: Invocation, toolSpecs?: ToolSpec[], message = NO_REPLY) {
  const step = await invocation.model({ modelId: CLIENT.modelId, toolSpecs });
  if (step.type === 'refused') return undefined;
  await step.settle({ reply: { message, stopReason: 'end_turn' } });
  return step.input;
}

function resultIn(messages: readonly Message[], toolUseId: string | undefined): ToolResult | undefined {
  const results = messages.flatMap(({ content }) => content.flatMap(({ toolResult }) => toolResult ?? []));
  return results.findLast((result) => result.toolUseId === toolUseId);
}
