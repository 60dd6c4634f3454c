import { type HookProvider, type Message, SetupError } from 'hookbus';
import type { HookSource } from 'hookbus/internal/contract';
import { commonOptions, pauseOptions } from 'hookbus/internal/engine';
import { checkSetup } from 'hookbus/internal/setup';
import { copy } from 'hookbus/internal/values';
import type { Model } from 'hookbus/models';
import { z } from 'zod';
import type { Setup } from './loop.js';
import { ModelRetryStrategy } from './providers/model-retry-strategy.js';
import { SlidingWindowConversationManager } from './providers/sliding-window.js';
import type { Tool } from './tool.js';

export interface AgentOptions {
  /** What a hook's `agents` option matches. The default is `agent`. */
  readonly name?: string;
  readonly model: Model;
  readonly systemPrompt?: string;
  readonly tools?: readonly Tool[];
  /** Providers that run in this process. */
  readonly hooks?: readonly HookProvider[];
  /** Providers that run in other processes: what `connectBus` returns. */
  readonly bus?: HookSource;
  /** Names the conversation: any text of up to 512 characters. The default is a new UUID. */
  readonly sessionId?: string;
  /** The conversation to start from. */
  readonly messages?: readonly Message[];
  /** The most model turns in one invocation. The default is 100. */
  readonly maxTurns?: number;
  /** The most attempts that hooks may ask for at one model or tool call. The default is 10. */
  readonly maxAttempts?: number;
  /** What a new prompt does during a pause: it declines the pending calls, which is the default, or is itself refused. */
  readonly promptDuringPause?: 'decline' | 'refuse';
  /** The services on the bus that may write `pending`, to restore a pause. Such a service can approve any call. */
  readonly pendingWriters?: readonly string[];
  /** Replaces the default `SlidingWindowConversationManager`. `false` leaves it out. */
  readonly conversationManager?: HookProvider | false;
  /** Replaces the default `ModelRetryStrategy`. `false` leaves it out. */
  readonly retryStrategy?: HookProvider | false;
}

const sessionIdSchema = z.string().min(1).max(512);

// Strict, because a misspelt "hooks" or "bus" would leave the agent unguarded.
const optionsSchema = z.strictObject({
  ...commonOptions,
  ...pauseOptions,
  model: z.custom(
    (model) => typeof (model as Model | null)?.generate === 'function',
    'expected a model, such as a BedrockModel',
  ),
  systemPrompt: z.string().optional(),
  tools: z.array(z.object({ spec: z.object({ name: z.string() }, 'expected what tool() returns') })).optional(),
  sessionId: sessionIdSchema.optional(),
  messages: z.array(z.unknown()).optional(),
  maxTurns: z.int().positive().optional(),
  conversationManager: z.unknown().optional(),
  retryStrategy: z.unknown().optional(),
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
  return {
    model,
    systemPrompt,
    tools,
    toolSpecs: [...tools.values()].map(({ spec }) => copy(spec)),
    maxTurns,
  };
}

/** The built-in providers, then the user's. One of the user's replaces a default of the same name. */
export function providersOf({ hooks = [], conversationManager, retryStrategy }: AgentOptions): HookProvider[] {
  const unlessReplaced = (builtIn: HookProvider) => !hooks.some((own) => own?.name === builtIn.name) && builtIn;
  const builtIns = [
    conversationManager ?? unlessReplaced(new SlidingWindowConversationManager()),
    retryStrategy ?? unlessReplaced(new ModelRetryStrategy()),
  ];
  return [...builtIns.filter((provider) => provider !== false), ...hooks];
}
