import { HookError, type InvocationContext } from 'hookbus';
import { type Hook, type HookSource, matches, type Registered } from 'hookbus/internal/contract';
import type { Generation } from '../engine/settings.js';

/**
 * Which hooks bind a sub-agent: its own, and all of its ancestors' but the callbacks that manage their conversations.
 * A guard or an observer is never left out.
 */

const OWN_SERVICE = 'local';
const SESSION_MANAGER = 'session-manager';
/** Each agent has its own of these. */
const MANAGERS = ['conversation-manager', 'model-retry'];

type LocalHooks = Pick<Registered, 'runnable' | 'providers'>;

/** Throws a `HookError` if the agent has a bus other than its ancestors'. */
export function sourcesOf(generation: Generation): HookSource[] {
  const { settings, registered, parent } = generation;
  if (!parent) return settings.bus ? [sourceOf(registered), settings.bus] : [sourceOf(registered)];
  // Its conversation is stored in its parent's pause, or not at all.
  const local = sourceOf(together(passedDownBy(parent), generation, [SESSION_MANAGER]));
  const bus = busOf(generation);
  return bus ? [local, withoutManagers(bus, generation)] : [local];
}

function sourceOf({ runnable }: LocalHooks): HookSource {
  return { open: async () => ({ hooks: runnable, close: async () => {} }) };
}

function passedDownBy(generation: Generation): LocalHooks {
  const { parent, settings } = generation;
  const inherited = parent ? passedDownBy(parent) : { runnable: [], providers: [] };
  return together(inherited, generation, [SESSION_MANAGER, ...MANAGERS, ...(settings.managers ?? [])]);
}

/** A provider that both were given runs once, so that what it counts is counted once. */
function together(inherited: LocalHooks, { registered, name }: Generation, leftOut: readonly string[]): LocalHooks {
  // Hooks that were added straight to the agent can't be told from those of a provider with their service's name.
  const shared = registered.providers.filter(
    (provider) => inherited.providers.includes(provider) && provider.name !== OWN_SERVICE,
  );
  const own = registered.runnable.filter(
    ({ spec }) =>
      !shared.some((provider) => provider.name === spec.service) &&
      !(spec.kind === 'callback' && leftOut.includes(spec.service)),
  );
  const taken = new Set(inherited.runnable.map(({ spec }) => spec.service));
  return {
    runnable: [...inherited.runnable, ...own.map((hook) => withFreeName(hook, taken, name))],
    providers: [...inherited.providers, ...registered.providers.filter((provider) => !leftOut.includes(provider.name))],
  };
}

/** Answers are matched to hooks by name, so under one name a yes to one policy would also be a yes to the other. */
function withFreeName(hook: Hook, taken: ReadonlySet<string>, agent: string): Hook {
  let { service } = hook.spec;
  if (!taken.has(service)) return hook;
  while (taken.has(service)) service = `${agent}.${service}`;
  return { spec: { ...hook.spec, service }, remote: hook.remote, run: (call, halt) => hook.run(call, halt) };
}

function busOf({ settings: { bus }, name, parent }: Generation): HookSource | undefined {
  const inherited = parent && busOf(parent);
  if (!inherited || !bus || (bus.inner ?? bus) === (inherited.inner ?? inherited)) return inherited ?? bus;
  const detail = `of the sub-agent "${name}" is not its parent's, so the guards of one would be skipped. Give it no bus: it gets its parent's.`;
  throw new HookError({ event: 'BeforeInvocation' }, { code: 'invalid', detail });
}

function withoutManagers(bus: HookSource, generation: Generation): HookSource {
  const stores = [SESSION_MANAGER, ...pendingWritersOf(generation)];
  const binds = ({ spec }: Hook, { agent }: InvocationContext) => {
    if (spec.kind !== 'callback') return true;
    if (spec.history && stores.includes(spec.service)) return false;
    return !MANAGERS.includes(spec.service) || matches(spec.agents, [agent]);
  };
  return {
    async open(context, signal) {
      const opened = await bus.open(context, signal);
      return {
        hooks: opened.hooks.filter((hook) => binds(hook, context)),
        tap: opened.tap,
        close: () => opened.close(),
      };
    },
  };
}

function pendingWritersOf({ settings, parent }: Generation): readonly string[] {
  return [...(settings.pendingWriters ?? []), ...(parent ? pendingWritersOf(parent) : [])];
}
