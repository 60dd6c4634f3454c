import * as ai from 'ai';
import { SetupError } from 'hookbus';
import { checkOptions } from './call.js';
import type { CallOptions } from './sdk-types.js';

/** A `ToolLoopAgent` only makes the options for `generateText` or `streamText`. Here they go to the wrapped ones. */

/** The SDK's `Agent`, whose type parameters differ between its versions. */
export type AnyAgent = Record<'version' | 'id' | 'tools' | 'generate' | 'stream', unknown>;
export type GuardedAgent<Given extends AnyAgent> = Pick<Given, keyof AnyAgent>;

type Options = CallOptions & Record<string, unknown>;
type Callback = (event: unknown) => unknown;

/** Private in the SDK. `prepareCall` applies the defaults, `callOptionsSchema` and the setting of the same name. */
interface AgentParts {
  readonly settings: Options;
  prepareCall(call: object): Promise<Options>;
}

/** Both the settings and a call may have each of these, under any of its names. */
const CALLBACKS = [
  ['onStart', 'experimental_onStart'],
  ['onStepStart', 'experimental_onStepStart'],
  ['onToolExecutionStart'],
  ['onToolExecutionEnd'],
  ['onStepEnd', 'onStepFinish'],
  ['onEnd', 'onFinish'],
  ['onError'],
  ['onAbort'],
];

export function guardAgent(
  agent: AnyAgent,
  send: (streams: boolean, options: CallOptions) => Promise<unknown>,
): AnyAgent {
  for (const method of ['generate', 'stream'] as const) {
    if (agent[method] === ai.ToolLoopAgent.prototype[method]) continue;
    throw new SetupError(
      `This agent has its own ${method}(), which calls the SDK past the hooks. Wrap a plain ToolLoopAgent, and call the result from that code.`,
    );
  }
  const parts = agent as unknown as AgentParts;
  checkOptions(parts.settings);
  return {
    version: agent.version,
    id: agent.id,
    tools: agent.tools,
    stream: async (call: Options) => send(true, await optionsFor(parts, call)),
    async generate(call: Options) {
      const options = await optionsFor(parts, call);
      try {
        return await send(false, options);
      } catch (error) {
        // `generateText` has no onError, so it is the agent that calls it.
        if (!call.abortSignal?.aborted) await Promise.allSettled([(async () => options.onError?.({ error }))()]);
        throw error;
      }
    },
  };
}

async function optionsFor(parts: AgentParts, call: Options): Promise<Options> {
  // The setting `prepareCall` may leave out whatever it is given, so these go around it.
  const { abortSignal, timeout, experimental_transform, experimental_steering, experimental_sandbox } = call;
  const ofCall = { abortSignal, timeout, experimental_transform, experimental_steering, experimental_sandbox };
  const kept = Object.entries(call).filter(([name, value]) => value !== undefined && !CALLBACKS.flat().includes(name));
  const options = await parts.prepareCall(Object.fromEntries(kept));
  for (const [name, value] of Object.entries(ofCall)) options[name] = value ?? options[name];

  for (const names of CALLBACKS) {
    const callbacks = [{ ...parts.settings, ...options }, call].flatMap(
      (owner) => names.map((name) => owner[name] as Callback | undefined).find(Boolean) ?? [],
    );
    if (callbacks.length === 0) continue;
    for (const name of names) options[name] = (event: unknown) => Promise.all(callbacks.map(async (run) => run(event)));
  }
  return options;
}
