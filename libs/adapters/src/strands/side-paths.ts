import * as strands from '@strands-agents/sdk';
import { SetupError } from 'hookbus';

/**
 * The parts of Strands that send the conversation straight to a model, outside the stage in which hooks run. A plugin
 * can't step into them, so an agent that has one is refused. Most of them can be told only by private fields.
 */

export const PLUGIN_NAME = 'hookbus';

interface AgentParts {
  readonly agent: strands.Agent;
  /** Those of the user, and the managers and the router, which Strands also runs as plugins. */
  readonly plugins: readonly object[];
  readonly interventions: readonly object[];
}

const MODEL_PATHS = {
  summaries: {
    what: "Strands' own summariser",
    instead:
      'Give the agent a NullConversationManager and no summarising contextManager, and give the plugin the SummarizingConversationManager of "hookbus/agent"',
    isIn: ({ agent, plugins }) =>
      agent.toolRegistry.get('summarize_context') !== undefined ||
      plugins.some(
        (plugin) =>
          plugin instanceof strands.SummarizingConversationManager ||
          listIn(plugin, '_strategies').some((strategy) => fieldOf(strategy, 'name') === 'offload:summarize'),
      ),
  },
  memory: {
    what: "the ModelExtractor of Strands' memory",
    instead: "Turn the store's extraction off, or give it an extractor that calls no model",
    isIn: ({ plugins }) =>
      plugins
        .flatMap((plugin) => listIn(plugin, '_extractionStores'))
        .some((store) => fieldOf(fieldOf(store, 'config'), 'extractor') instanceof strands.ModelExtractor),
  },
  routing: {
    what: "the ClassifierStrategy of Strands' ModelRouter",
    instead: 'Use a routing strategy that calls no model',
    isIn: ({ plugins }) =>
      plugins.flatMap(routersIn).some((router) => fieldOf(router, '_strategy') instanceof strands.ClassifierStrategy),
  },
  judges: {
    what: 'the model that judges for a GoalLoop, an LLMSteeringHandler or the classifier of HumanInTheLoop',
    instead: 'Give the GoalLoop a function as its goal, and move steering and approvals into hookbus hooks',
    isIn: ({ plugins, interventions }) =>
      plugins.some((plugin) => '_judgeSystemPrompt' in plugin && fieldOf(plugin, '_goal') !== undefined) ||
      interventions.some(
        (handler) => '_promptBuilder' in handler || isModelClassifier(fieldOf(handler, '_classifier')),
      ),
  },
  subAgents: {
    what: 'as a tool an agent that lacks the plugin',
    instead: 'Give that agent the plugin too',
    isIn: ({ agent }) =>
      agent.toolRegistry
        .list()
        .map((tool) => fieldOf(tool, 'agent'))
        .some((child) => child instanceof strands.Agent && !pluginsOf(child).some(({ name }) => name === PLUGIN_NAME)),
  },
  tokenCounts: {
    what: "the model's useNativeTokenCount",
    instead: 'Turn it off, so that Strands estimates tokens in this process',
    isIn: ({ agent }) => fieldOf(agent.model.getConfig(), 'useNativeTokenCount') === true,
  },
} satisfies Record<string, { what: string; instead: string; isIn: (parts: AgentParts) => boolean }>;

const FOUND_IN_USE = ['directCalls', 'ownReplies', 'ownResults'] as const;

export type SidePath = keyof typeof MODEL_PATHS | (typeof FOUND_IN_USE)[number];
export const SIDE_PATH_NAMES = [...Object.keys(MODEL_PATHS), ...FOUND_IN_USE];

/** Throws a `SetupError` if the agent has such a part that is not among the `allowed`. */
export function refuseSidePaths(agent: strands.Agent, allowed: readonly SidePath[]): void {
  const interventions = listIn(fieldOf(agent, '_interventionRegistry'), 'handlers');
  const parts = { agent, plugins: pluginsOf(agent), interventions };
  for (const [name, { what, instead, isIn }] of Object.entries(MODEL_PATHS)) {
    if (allowed.includes(name as SidePath) || !isIn(parts)) continue;
    throw new SetupError(
      `This agent uses ${what}, which sends the conversation to a model past every hook. ${instead}. To accept that no hook sees those calls, pass allowUnguarded: ['${name}'] to hookbusPlugin.`,
    );
  }
}

/** `agent.tool` runs a tool past every hook. During an invocation the model could steer that, by way of another tool. */
export function refuseDirectCalls(agent: strands.Agent, allowed: readonly SidePath[]): void {
  if (allowed.includes('directCalls')) return;
  const direct = agent.tool;
  const checked = (name: string) => {
    if (!agent.isInvoking) return direct[name] as strands.Agent['tool'][string];
    throw new SetupError(
      `agent.tool.${name} was called during an invocation, and would run past every hook. Let the model call it, or pass allowUnguarded: ['directCalls'] to hookbusPlugin.`,
    );
  };
  const handleOf = (name: string): strands.Agent['tool'][string] => ({
    invoke: async (input, options) => checked(name).invoke(input, options),
    stream: (input, options) => checked(name).stream(input, options),
  });
  // Anything with a "then" would be taken for a promise.
  const value = new Proxy(
    {},
    { get: (_, name) => (typeof name === 'string' && name !== 'then' ? handleOf(name) : undefined) },
  );
  Object.defineProperty(agent, 'tool', { value, configurable: true });
}

export function pluginsOf(agent: strands.Agent): strands.Plugin[] {
  const registry = fieldOf(agent, '_pluginRegistry');
  const started = fieldOf(registry, '_plugins');
  if (!(started instanceof Map)) {
    throw new SetupError("The hookbus plugin can't inspect an agent of this Strands version. Install version 1.19.");
  }
  return [...started.values(), ...listIn(registry, '_pending')];
}

function routersIn(model: object): object[] {
  if (!(model instanceof strands.ModelRouter)) return [];
  return [model, ...model.candidates.flatMap((candidate) => routersIn(candidate.model))];
}

/** The built-in classifier is a closure like a user's own, and only its source tells them apart. */
function isModelClassifier(classifier: unknown): boolean {
  return typeof classifier === 'function' && classifier.toString().includes('LLM risk classifier');
}

function fieldOf(owner: unknown, name: string): unknown {
  return (owner as Record<string, unknown> | null | undefined)?.[name];
}

function listIn(owner: unknown, name: string): object[] {
  const list = fieldOf(owner, name);
  return Array.isArray(list) ? list : [];
}
