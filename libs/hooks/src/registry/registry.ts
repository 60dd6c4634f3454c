import { isPlainObject } from '../data/value.js';
import { SetupError } from '../errors.js';
import type { EventType } from '../events/event-type.js';
import type { HookKind } from '../events/field-names.js';
import { EVENTS_BY_NAME, type EventName } from '../events/table.js';
import type { CallbackEvent, GuardEvent, ObservedEvent } from '../events/views.js';
import type { Hook, HookSource, OpenHooks } from '../hook.js';
import { checkName, checkSetup } from '../setup.js';
import { type HookFunction, LocalHook } from './local-hook.js';
import { ObserverQueue } from './observer-queue.js';
import {
  DEFAULT_SETTINGS,
  type HookOptions,
  type HookSettings,
  type HookSpec,
  optionsSchema,
  SETTING_NAMES,
  specSchema,
} from './spec.js';

/** A service: hooks that ship together. Its own settings are the defaults of its hooks. */
export interface HookProvider extends HookSettings {
  readonly name: string;
  /** Shown in traces and decisions. */
  readonly version?: string;
  registerHooks(registry: HookRegistry): void;
}

type Service = Omit<HookProvider, 'registerHooks'>;
type Vetoable = EventType & { writes: { cancel: unknown } };

/** The service of hooks that are added straight to an agent. */
const OWN_SERVICE: Service = { name: 'local' };

const NEAR_MISSES = Object.entries({
  tool: 'tools',
  agent: 'agents',
  timeout: 'timeoutMs',
  shadowed: 'shadow',
  order: 'priority',
});

/** Collects hooks. What is added binds the invocations that start afterwards. */
export class HookRegistry implements HookSource {
  #service = OWN_SERVICE;
  #shared = { hooks: [] as LocalHook[], runnable: [] as Hook[], services: new Set<string>(), sealed: false };

  /** The hooks, as they were registered. */
  get hooks(): readonly LocalHook[] {
    return this.#shared.hooks;
  }

  addHook(provider: HookProvider): void {
    if (typeof provider?.registerHooks !== 'function') {
      throw new SetupError('A hook provider must be an object with a name and a registerHooks(registry) method.');
    }
    checkName('service name', provider.name);
    // A class may have such fields for its own use. In a literal they can only be meant as settings.
    const [mistyped, meant] = (isPlainObject(provider) && NEAR_MISSES.find(([key]) => key in provider)) || [];
    if (mistyped)
      throw new SetupError(`"${provider.name}" has a property "${mistyped}", which is no setting. Use ${meant}.`);
    if (this.#shared.services.has(provider.name)) {
      throw new SetupError(`Two hook providers are named "${provider.name}". Give each its own name.`);
    }
    const { hooks, runnable, services } = this.clone().#shared;
    this.#shared.services.add(provider.name);
    const scoped = new HookRegistry();
    scoped.#service = provider;
    scoped.#shared = this.#shared;
    try {
      const returned: unknown = provider.registerHooks(scoped);
      if (!(returned instanceof Promise)) return;
      returned.catch(() => {});
      throw new SetupError(
        `registerHooks of "${provider.name}" is async, so its hooks could come too late. Await what it needs beforehand.`,
      );
    } catch (error) {
      // Half a service is worse than none: its Before hook might open what no After hook closes.
      Object.assign(this.#shared, { hooks, runnable, services });
      scoped.#shared = new HookRegistry().#shared;
      throw error;
    }
  }

  /** Callbacks run one at a time, in order, and may write the event's writable fields. */
  addCallback<T extends EventType>(
    type: T,
    callback: (event: CallbackEvent<T>) => unknown,
    options?: HookOptions,
  ): void {
    this.#add('callback', [type], callback, options);
  }

  /**
   * Guards run together after the last callback. They can only veto, and nothing lifts a veto.
   * A guard vetoes by setting `event.cancel`, and returns nothing.
   */
  addGuard<T extends Vetoable>(
    type: T,
    guard: (event: GuardEvent<T>) => void | Promise<void>,
    options?: HookOptions,
  ): void {
    this.#add('guard', [type], guard, options);
  }

  /** Observers get events as they ended, and the loop doesn't wait. Several types share one queue. */
  addObserver<T extends EventType>(
    types: T | readonly T[],
    observer: (event: ObservedEvent<T>) => unknown,
    options?: HookOptions,
  ): void {
    this.#add('observer', Array.isArray(types) ? types : [types as T], observer, options);
  }

  /** Refuses further hooks. For a worker, whose hooks are published once. */
  seal(): void {
    this.#shared.sealed = true;
  }

  /** A registry that starts with the same hooks. */
  clone(): HookRegistry {
    const { hooks, runnable, services } = this.#shared;
    const clone = new HookRegistry();
    clone.#shared = { hooks: [...hooks], runnable: [...runnable], services: new Set(services), sealed: false };
    return clone;
  }

  async open(): Promise<OpenHooks> {
    return { hooks: [...this.#shared.runnable], close: async () => {} };
  }

  #add(kind: HookKind, types: readonly EventType[], run: HookFunction, options: HookOptions = {}): void {
    const what = `A hook of "${this.#service.name}"`;
    if (this.#shared.sealed) throw new SetupError(`${what} came after its worker started. Add it in registerHooks.`);
    if (types.length === 0 || !types.every((type) => Object.hasOwn(EVENTS_BY_NAME, type?.name))) {
      throw new SetupError(`${what} has no event. Pass one that "hookbus" exports, such as BeforeToolCallEvent.`);
    }
    if (typeof run !== 'function') throw new SetupError(`${what} has no function to run.`);
    checkSetup(what, optionsSchema, options);

    const events = [...new Set(types.map((type) => type.name as EventName))];
    const name = this.#claimName(events[0] as EventName, options.name);
    const hooks = events.map((event) => new LocalHook(this.#specFor({ kind, event, name }, options), run));
    const queue = kind === 'observer' ? new ObserverQueue() : undefined;
    this.#shared.hooks.push(...hooks);
    this.#shared.runnable.push(...hooks.map((hook) => queue?.wrap(hook) ?? hook));
  }

  #claimName(event: EventName, chosen: string | undefined): string {
    const siblings = this.hooks.map((hook) => hook.spec).filter((spec) => spec.service === this.#service.name);
    const name = chosen ?? `${event}-${siblings.filter((spec) => spec.event === event).length + 1}`;
    if (siblings.some((spec) => spec.name === name)) {
      throw new SetupError(`Two hooks of "${this.#service.name}" are named "${name}". Give each its own name.`);
    }
    return name;
  }

  #specFor(identity: Pick<HookSpec, 'kind' | 'event' | 'name'>, options: HookOptions): HookSpec {
    const { name: service, version } = this.#service;
    const spec: Record<string, unknown> = { ...DEFAULT_SETTINGS, ...identity, service, ...(version && { version }) };
    const { aboutTools, phase } = EVENTS_BY_NAME[identity.event];
    for (const setting of SETTING_NAMES) {
      const inherits = setting === 'tools' ? aboutTools : setting !== 'split' || phase === 'stream';
      const value = options[setting] ?? (inherits ? this.#service[setting] : undefined);
      if (value !== undefined) spec[setting] = value;
    }
    checkSetup(`The hook ${service}/${identity.name}`, specSchema, spec);
    return spec;
  }
}
