import { type HookProvider, type Message, SetupError } from 'hookbus';
import type { HostOptions } from 'hookbus/host';
import { commonOptions, idSchema } from 'hookbus/internal/engine';
import { checkSetup } from 'hookbus/internal/setup';
import { anyObject, copy, type Fields } from 'hookbus/internal/values';
import type { Model } from 'hookbus/models';
import { z } from 'zod';
import type { Setup } from './loop.js';
import { HistoryRepair } from './providers/history-repair.js';
import { ModelRetryStrategy } from './providers/model-retry-strategy.js';
import { SlidingWindowConversationManager } from './providers/sliding-window.js';
import type { Tool } from './tool.js';

export interface AgentOptions extends Omit<HostOptions, 'limits' | 'describeError'> {
  readonly model: Model;
  readonly systemPrompt?: string;
  readonly tools?: readonly Tool[];
  /** Names the conversation: any text of up to 512 characters. The default is a new UUID. */
  readonly sessionId?: string;
  /** The conversation to start from. */
  readonly messages?: readonly Message[];
  /** The `conversationState` to start from, as `agent.conversationState` gave it. */
  readonly conversationState?: Readonly<Fields>;
  /** The most model turns in one invocation. The default is 100. */
  readonly maxTurns?: number;
  /** Replaces the default `SlidingWindowConversationManager`. `false` leaves it out. */
  readonly conversationManager?: HookProvider | false;
  /** Replaces the default `ModelRetryStrategy`. `false` leaves it out. */
  readonly retryStrategy?: HookProvider | false;
  /** Replaces the default `HistoryRepair`. `false` leaves it out, and so does `retryStrategy: false`. */
  readonly historyRepair?: HookProvider | false;
}

const NOT_AWAITED = 'this is a promise. Put await before it';
const namedTool = z.object({ spec: z.object({ name: z.string() }) });

function adviceOnTool(given: unknown): string {
  if (given instanceof Promise) return NOT_AWAITED;
  if (Array.isArray(given)) return 'expected a tool, but got a list. Spread it, as in [...tools]';
  if (typeof (given as { asTool?: unknown } | null)?.asTool === 'function')
    return 'expected a tool, but got an agent. Pass its asTool()';
  return 'expected what tool() returns';
}

const toolSchema = z.custom((tool) => namedTool.safeParse(tool).success, { error: ({ input }) => adviceOnTool(input) });

const builtInSchema = z
  .custom(
    (provider) => provider === false || typeof provider === 'object',
    'expected a hook provider, or false for none. Leave it out for the default',
  )
  .optional();

const optionsSchema = commonOptions.extend({
  model: z.custom(
    (model) => typeof (model as Model | null)?.generate === 'function',
    'expected a model, such as a BedrockModel',
  ),
  systemPrompt: z.string().optional(),
  tools: z.array(toolSchema, { error: ({ input }) => (input instanceof Promise ? NOT_AWAITED : undefined) }).optional(),
  sessionId: idSchema,
  messages: z.array(z.unknown()).optional(),
  conversationState: anyObject.optional(),
  maxTurns: z.int().positive().optional(),
  conversationManager: builtInSchema,
  retryStrategy: builtInSchema,
  historyRepair: builtInSchema,
});

/** Throws a `SetupError` for options that make no sense. */
export function toSetup(options: AgentOptions): Setup {
  checkSetup("The agent's configuration", optionsSchema, options as unknown);
  const { model, systemPrompt, maxTurns = 100 } = options;
  const tools = new Map<string, Tool>();
  for (const tool of options.tools ?? []) {
    if (tools.has(tool.spec.name))
      throw new SetupError(`Two tools are named "${tool.spec.name}". Give each its own name.`);
    tools.set(tool.spec.name, tool);
  }
  const toolSpecs = [...tools.values()].map(({ spec }) => copy(spec));
  return { model, systemPrompt, tools, toolSpecs, maxTurns };
}

/** The built-in providers, then the user's. One of the user's replaces a default of the same name. */
export function providersOf(options: AgentOptions): HookProvider[] {
  const { hooks = [], conversationManager, retryStrategy, historyRepair, maxAttempts } = options;
  const unlessReplaced = (builtIn: HookProvider) => !hooks.some((own) => own?.name === builtIn.name) && builtIn;
  const builtIns = [
    conversationManager ?? unlessReplaced(new SlidingWindowConversationManager()),
    retryStrategy ?? unlessReplaced(new ModelRetryStrategy()),
    historyRepair ?? (retryStrategy !== false && unlessReplaced(new HistoryRepair({ maxAttempts }))),
  ];
  return [...builtIns.filter((provider) => provider !== false), ...hooks];
}
