import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import type { HookRegistry, Interrupt, InvocationResult, Message } from 'hookbus';
import { AgentError, type Progress } from 'hookbus/host';
import { type HookSource, openQuestions } from 'hookbus/internal/contract';
import {
  DEFAULT_MAX_FOLLOW_UPS,
  type InvokeOptions,
  type Prompt,
  type ResumeOptions,
  readAnswers,
  readPrompt,
  readRunOptions,
  readState,
  registryOf,
  type Settings,
} from 'hookbus/internal/engine';
import { copy, type Fields } from 'hookbus/internal/values';
import { converse } from './converse.js';
import type { Setup } from './loop.js';
import { type AgentOptions, providersOf, toSetup } from './options.js';
import { OwnConversation } from './own-conversation.js';
import { type AsToolOptions, subAgentTool } from './sub-agent-tool.js';
import type { Tool } from './tool.js';

/** What `agent.stream()` yields. The result is always the last. */
export type StreamEvent = Progress | { type: 'result'; result: InvocationResult };

/** A new prompt, or the answers to a pause. */
type Request = { readonly prompt?: Message; readonly answers?: Fields };

type ForkOptions = Partial<Pick<AgentOptions, 'sessionId' | 'bus' | 'model' | 'promptDuringPause' | 'pendingWriters'>>;

/** One conversation with a model. It is cheap to make, and runs one invocation at a time. */
export class Agent {
  readonly name: string;
  readonly sessionId: string;
  readonly bus: HookSource | undefined;

  readonly #options: AgentOptions;
  readonly #setup: Setup;
  readonly #conversation = new OwnConversation();
  #hooks: HookRegistry;
  /** The names of the providers that manage this agent alone, and stay out of its sub-agents. */
  #managers: readonly string[];
  #busy = false;

  constructor(options: AgentOptions) {
    this.#setup = toSetup(options);
    this.#options = options;
    if (options.messages) this.messages = [...options.messages];
    if (options.conversationState) this.conversationState = readState(options.conversationState);
    this.name = options.name ?? 'agent';
    this.sessionId = options.sessionId ?? randomUUID();
    this.bus = options.bus;
    const providers = providersOf(options);
    this.#hooks = registryOf(providers);
    this.#managers = providers.filter((provider) => !options.hooks?.includes(provider)).map(({ name }) => name);
  }

  /** The hooks that run in this process. */
  get hooks(): HookRegistry {
    return this.#hooks;
  }

  /** The working history. Edit it only between invocations; during one, use a hook with `history`. */
  get messages(): Message[] {
    return this.#conversation.messages;
  }

  set messages(messages: Message[]) {
    this.#conversation.messages = messages;
  }

  /** What hooks keep for as long as the conversation lasts. It may hold keys and personal data. Edit it only between invocations. */
  get conversationState(): Fields {
    return this.#conversation.state;
  }

  set conversationState(state: Fields) {
    this.#conversation.state = state;
  }

  /** The questions that the conversation is paused on, and that have not expired. */
  get interrupts(): Interrupt[] {
    return copy(openQuestions(this.#conversation.pending));
  }

  async invoke(prompt: Prompt, options: InvokeOptions = {}): Promise<InvocationResult> {
    return this.#run({ prompt: readPrompt(prompt) }, options);
  }

  /** `invoke` as it happens. Leaving the loop early aborts the invocation. */
  async *stream(prompt: Prompt, options: InvokeOptions = {}): AsyncGenerator<StreamEvent, InvocationResult> {
    return yield* this.#stream({ prompt: readPrompt(prompt) }, options);
  }

  /** Goes on from a pause, with answers by interrupt id. The run stays that of the caller who started it. */
  async resume(answers: Readonly<Fields>, options: ResumeOptions = {}): Promise<InvocationResult> {
    return this.#run({ answers: readAnswers(answers) }, options);
  }

  /** `resume` as it happens. */
  async *streamResume(
    answers: Readonly<Fields>,
    options: ResumeOptions = {},
  ): AsyncGenerator<StreamEvent, InvocationResult> {
    return yield* this.#stream({ answers: readAnswers(answers) }, options);
  }

  /** Another conversation, with this agent's model, tools and hooks, and the messages and state that it started from. */
  fork({ sessionId, bus = this.bus, model = this.#options.model, ...approvals }: ForkOptions = {}): Agent {
    const { promptDuringPause = this.#options.promptDuringPause, pendingWriters = this.#options.pendingWriters } =
      approvals;
    const noHooks = { hooks: [], conversationManager: false, retryStrategy: false } as const;
    const fork = new Agent({ ...this.#options, ...noHooks, sessionId, bus, model, promptDuringPause, pendingWriters });
    fork.#hooks = this.#hooks.clone();
    fork.#managers = this.#managers;
    return fork;
  }

  /** A tool that hands a task to this agent. The hooks of the agent that calls it bind this one too. */
  asTool(options: AsToolOptions = {}): Tool {
    const { messages = [] } = this.#options;
    return subAgentTool({ name: this.name, setup: this.#setup, settings: this.#settings(), messages }, options);
  }

  async *#stream(request: Request, options: ResumeOptions): AsyncGenerator<StreamEvent, InvocationResult> {
    // The loop never waits for the reader, so it reaches its After events even if nobody reads on.
    const events = new Readable({ objectMode: true, read() {} });
    const controller = new AbortController();
    const running = this.#run(request, options, controller, (event) => events.push(copy(event)));
    const ended = Promise.allSettled([running]).then(() => events.push(null));
    try {
      yield* events as AsyncIterable<StreamEvent>;
    } finally {
      if (!events.readableEnded) controller.abort(new DOMException('The stream was abandoned.', 'AbortError'));
      await ended;
    }
    const result = await running;
    yield { type: 'result', result };
    return result;
  }

  async #run(
    { prompt, answers }: Request,
    options: ResumeOptions,
    controller = new AbortController(),
    onProgress?: (event: Progress) => void,
  ): Promise<InvocationResult> {
    const {
      attributes,
      identity,
      owner,
      invocationState,
      signal: outer,
    } = readRunOptions(options, answers !== undefined);
    outer?.throwIfAborted();
    if (this.#busy)
      throw new AgentError('busy', 'This conversation is in the middle of an invocation. Wait for it to end.');
    const conversation = this.#conversation.forEngine();
    const { name: agent, sessionId } = this;
    const sender = { agent, sessionId, invocationId: randomUUID(), attributes, ...(identity && { identity }) };

    const { signal } = controller;
    const abort = () => controller.abort(outer?.reason);
    outer?.addEventListener('abort', abort);
    this.#busy = true;
    try {
      const start = { conversation, answers, owner, invocationState, signal, onProgress };
      return copy(await converse(this.#setup, this.#settings(), sender, start, prompt));
    } finally {
      this.#busy = false;
      outer?.removeEventListener('abort', abort);
    }
  }

  #settings(): Settings {
    const {
      maxAttempts,
      maxFollowUps = DEFAULT_MAX_FOLLOW_UPS,
      maxDepth,
      promptDuringPause,
      pendingWriters,
    } = this.#options;
    const { hooks: registry, bus } = this;
    const managers = this.#managers;
    return { registry, bus, managers, maxAttempts, maxFollowUps, maxDepth, promptDuringPause, pendingWriters };
  }
}
