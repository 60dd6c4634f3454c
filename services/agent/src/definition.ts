import { randomUUID } from 'node:crypto';
import { SetupError } from 'hookbus';
import { Agent, type AgentOptions } from 'hookbus/agent';
import type { HookSource } from 'hookbus/internal/contract';
import { isPlainObject } from 'hookbus/internal/values';

type Recipe = Agent | AgentOptions;

/** What the command line can set in place of the definition's own. */
export type AgentOverrides = Partial<Pick<AgentOptions, 'model' | 'promptDuringPause' | 'pendingWriters'>>;

/** What an agent file exports. A function is called once at start-up, and then for each request. */
export type AgentDefinition = Recipe | ((request: { sessionId: string }) => Recipe | Promise<Recipe>);

/** A definition that is known to make an agent. */
export class AgentTemplate {
  readonly name: string;
  /** The bus that the definition brings itself. */
  readonly bus: HookSource | undefined;
  /** Whether it brings a session manager too. */
  readonly managesSessions: boolean;

  constructor(
    sample: Agent,
    private readonly make: (sessionId: string) => Promise<Agent>,
  ) {
    this.name = sample.name;
    this.bus = sample.bus;
    this.managesSessions = managesSessions(sample);
  }

  /** An agent to fork. Other requests may share it. */
  async agentFor(sessionId: string): Promise<Agent> {
    const agent = await this.make(sessionId);
    // Where conversations are kept, and which guards apply, was settled by the first one.
    if (agent.name !== this.name) throw changed('name', 'Give it the same name every time.');
    if (agent.bus !== this.bus) throw changed('bus', 'Call connectBus() once, outside the function.');
    if (managesSessions(agent) !== this.managesSessions) throw changed('session-manager', 'Add it always or never.');
    return agent;
  }
}

/** Makes an agent once, so that a faulty definition fails at start-up. */
export async function openDefinition(
  definition: AgentDefinition,
  overrides: AgentOverrides = {},
): Promise<AgentTemplate> {
  if (typeof definition !== 'function') {
    const agent = toAgent(definition, overrides, 'The agent definition is');
    return new AgentTemplate(agent, async () => agent);
  }
  const make = async (sessionId: string) =>
    toAgent(await definition({ sessionId }), overrides, "The agent definition's function returned");
  return new AgentTemplate(await make(randomUUID()), make);
}

function toAgent(recipe: Recipe, overrides: AgentOverrides, subject: string): Agent {
  const { model } = overrides;
  if (recipe instanceof Agent) return recipe.fork(overrides);
  if (isPlainObject(recipe) && !('registerHooks' in recipe) && (model ?? recipe.model))
    return new Agent(model ? { ...recipe, model } : recipe).fork(overrides);
  throw new SetupError(
    `${subject} ${describe(recipe)}. Give an Agent, its options ({ model, tools, … }), or a function that returns either.`,
  );
}

function describe(value: unknown): string {
  if (value === undefined || value === null) return String(value);
  if (typeof value !== 'object') return `a ${typeof value}`;
  if ('registerHooks' in value) return 'a hook provider, which is for "hookbus worker"';
  if (isPlainObject(value)) return 'an object with no model';
  return 'fork' in value ? 'an Agent of another copy of hookbus' : `an instance of ${value.constructor?.name}`;
}

function managesSessions(agent: Agent): boolean {
  return agent.hooks.hooks.some(({ spec }) => spec.service === 'session-manager');
}

function changed(what: string, advice: string): SetupError {
  return new SetupError(`The agent's function returned another ${what} than at start-up. ${advice}`);
}
