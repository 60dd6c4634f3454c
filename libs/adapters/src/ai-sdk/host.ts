import * as ai from 'ai';
import { type HookRegistry, SetupError } from 'hookbus';
import { AgentError, Host, type HostOptions } from 'hookbus/host';
import { commonOptions } from 'hookbus/internal/engine';
import { checkSetup } from 'hookbus/internal/setup';
import { type AnyAgent, type GuardedAgent, guardAgent } from './agent.js';
import { checkOptions, contextsIn, guardedOptions, takeInput } from './call.js';
import { messagesOf } from './caller-messages.js';
import { whyUnsupported } from './content.js';
import { describeError, resolveModel } from './model-terms.js';
import { type Caller, openRun, type Run } from './run.js';
import { addApprovalGuard, answersIn, hasApprovalRules } from './sdk-approvals.js';
import type { CallOptions } from './sdk-types.js';
import { checkSdkVersion } from './sdk-version.js';
import { streamEnding } from './stream-ending.js';
import { Tools } from './tools.js';

export type AiSdkHostOptions = Pick<
  HostOptions,
  'name' | 'bus' | 'hooks' | 'maxAttempts' | 'promptDuringPause' | 'pendingWriters'
>;

const optionsSchema = commonOptions
  .omit({ maxFollowUps: true, maxDepth: true })
  .refine(({ bus, hooks }) => bus ?? hooks, 'it has nothing to run. Pass bus, hooks or both');

/** Puts calls of Vercel's AI SDK under hooks. One host serves any number of calls at once. */
export class AiSdkHost {
  readonly #host: Host;
  /** Where the guard for the SDK's own approvals is added. */
  #own!: HookRegistry;

  constructor(options: AiSdkHostOptions) {
    checkSdkVersion();
    checkSetup("The AI SDK host's configuration", optionsSchema, options as unknown);
    const hooks = [
      ...(options.hooks ?? []),
      { name: 'ai-sdk', registerHooks: (own: HookRegistry) => void (this.#own = own) },
    ];
    this.#host = new Host({ ...options, hooks, describeError, limits: { checkMessage: whyUnsupported } });
  }

  /** `generateText` or `streamText`, with the same options and result, under the hooks. Await either of them. */
  wrap<Options, Result>(
    call: (options: Options) => Result,
    caller?: Caller,
  ): (options: Options) => Promise<Awaited<Result>>;
  /** An `Agent` with the settings of this `ToolLoopAgent`, under the hooks. The one that you pass stays unguarded. */
  wrap<Given extends AnyAgent>(agent: Given, caller?: Caller): GuardedAgent<Given>;
  wrap(given: unknown, caller: Caller = {}): unknown {
    if (given instanceof ai.ToolLoopAgent) {
      return guardAgent(given, (streams, options) => this.#call(streams, options, caller));
    }
    if (given !== ai.generateText && given !== ai.streamText) {
      throw new SetupError(
        'wrap() takes generateText, streamText or a ToolLoopAgent, from the copy of the "ai" package that hookbus imports. Install one copy, and pass one of the three.',
      );
    }
    return (options: CallOptions) => this.#call(given === ai.streamText, options, caller);
  }

  async #call(streams: boolean, options: CallOptions, caller: Caller): Promise<unknown> {
    checkOptions(options);
    const given = messagesOf(options, caller.answers !== undefined);
    const answers = caller.answers ?? answersIn(given);
    const { model, abortSignal, tools: sdkTools = {}, toolApproval } = options;
    const begin: Host['begin'] = (sender, start) => {
      // An invocation keeps the hooks that it began with, so this guard binds no other call.
      const remove = hasApprovalRules(sdkTools, toolApproval) && addApprovalGuard(this.#own, () => tools, toolApproval);
      const beginning = this.#host.begin(sender, start);
      if (remove) remove();
      return beginning;
    };
    const run = await openRun(
      { name: this.#host.name, begin },
      { ...caller, answers },
      resolveModel(model),
      abortSignal,
    );
    let tools: Tools;
    try {
      tools = new Tools(run, sdkTools, contextsIn(options));
      const guarded = guardedOptions(options, run, tools, await takeInput(run, tools, given, answers !== undefined));
      if (streams) return await stream(guarded, run);
      const result = await run.within(undefined, () => ai.generateText(guarded as never));
      await run.end();
      return result;
    } catch (error) {
      return run.end({ error: caller.conversation || caller.sessionId ? error : withoutConversation(error) });
    }
  }
}

/** The engine takes an answer with no question for a late one. With nowhere to keep a pause, every answer ends so. */
function withoutConversation(error: unknown): unknown {
  if (!(error instanceof AgentError && error.code === 'unknown_interrupt')) return error;
  const advice = 'Give wrap() the same conversation for the call that asks and for the call that answers.';
  return new AgentError(error.code, `This call has no conversation, so nothing awaits an answer. ${advice}`);
}

function stream(options: CallOptions, run: Run): Promise<unknown> {
  const transforms = [streamEnding(run, options.onError), options.experimental_transform ?? []].flat();
  return run.within(undefined, async () => {
    const result = ai.streamText({ ...options, experimental_transform: transforms } as never);
    // The SDK works only while someone reads, and an invocation that stalled would never fire its After events.
    let failed: { error: unknown } | undefined;
    const consumed = result.consumeStream({ onError: (error) => void (failed = { error }) });
    // The stream has carried any error to the caller.
    Promise.resolve(consumed)
      .then(() => run.end(failed))
      .catch(() => {});
    return result;
  });
}
