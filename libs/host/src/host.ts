import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { type HookProvider, HookRegistry } from 'hookbus';
import type { HookSource } from 'hookbus/internal/contract';
import { checkSetup, nameSchema } from 'hookbus/internal/setup';
import type { Fields } from 'hookbus/internal/values';
import { z } from 'zod';
import { Invocation } from './engine/invocation.js';
import { DEFAULT_MAX_ATTEMPTS, type Settings, type Start } from './engine/settings.js';
import {
  checkArgument,
  readAnswers,
  readHistory,
  readInput,
  readMessage,
  readPending,
  readRunOptions,
} from './input.js';
import { LIMITABLE_FIELDS, type WriteLimits, withinLimits } from './write-limits.js';

export interface HostOptions extends Pick<Settings, 'describeError'> {
  /** What a hook's `agents` option matches. The default is `agent`. */
  readonly name?: string | undefined;
  /** Providers that run in this process. */
  readonly hooks?: readonly HookProvider[] | undefined;
  /** Providers that run in other processes: what `connectBus` returns. */
  readonly bus?: HookSource | undefined;
  /** The most attempts that hooks may ask for at one model or tool call. The default is 10. */
  readonly maxAttempts?: number | undefined;
  /** What a new prompt does during a pause: it declines the pending calls, which is the default, or is itself refused. */
  readonly promptDuringPause?: 'decline' | 'refuse' | undefined;
  /** The services on the bus that may write `pending`, to restore a pause. Such a service can approve any call. */
  readonly pendingWriters?: readonly string[] | undefined;
  readonly limits?: WriteLimits | undefined;
}

/** Who sent the prompt. With `answers`, it is who answered, and only the hook that asked is told. */
export interface Sender {
  /** Names the conversation. The default is a new UUID. */
  readonly sessionId?: string | undefined;
  /** The default is a new UUID. */
  readonly invocationId?: string | undefined;
  /** JSON about the sender, such as a tenant or a role. */
  readonly attributes?: Readonly<Fields> | undefined;
  /** Who the sender has been proved to be. */
  readonly identity?: string | undefined;
}

const idSchema = z.string().min(1).max(512).optional();

/** The options that every host takes. */
export const commonOptions = {
  name: nameSchema.optional(),
  hooks: z.array(z.unknown()).optional(),
  bus: z
    .custom((bus) => typeof (bus as Fields | null)?.open === 'function', 'expected the result of "await connectBus()"')
    .optional(),
  maxAttempts: z.int().positive().optional(),
};

export const pauseOptions = {
  promptDuringPause: z.enum(['decline', 'refuse']).optional(),
  pendingWriters: z.array(nameSchema).optional(),
};

// These are strict, because a misspelt "bus" or "attributes" would leave the guards out, or in the dark.
const optionsSchema = z
  .strictObject({
    ...commonOptions,
    ...pauseOptions,
    describeError: z.function().optional(),
    limits: z
      .strictObject({
        readOnly: z.partialRecord(z.enum(LIMITABLE_FIELDS), z.string()).optional(),
        checkMessage: z.function().optional(),
      })
      .optional(),
  })
  .refine(({ bus, hooks }) => bus ?? hooks, 'it has nothing to run. Pass bus, hooks or both');
const senderSchema = z.looseObject({ sessionId: idSchema, invocationId: idSchema });
const startSchema = z.strictObject({
  conversation: z.object({ history: z.array(z.unknown()) }).optional(),
  answers: z.unknown().optional(),
  owner: z.unknown().optional(),
  signal: z.unknown().optional(),
  onProgress: z.function().optional(),
  instruments: z.unknown().optional(),
});

/** Puts whatever runs a model or tools under hooks. One host serves any number of conversations at once. */
export class Host {
  readonly name: string;
  readonly #settings: Settings;

  constructor(options: HostOptions) {
    checkSetup("The host's configuration", optionsSchema, options as unknown);
    this.name = options.name ?? 'agent';
    this.#settings = { ...settingsFor(options), checks: { readInput, readMessage } };
  }

  /** Opens the hooks for one invocation. It rejects with a `HookError` if it can't tell which hooks apply. */
  async begin(sender: Sender = {}, start: Partial<Start> = {}): Promise<Invocation> {
    checkArgument('sender', senderSchema, sender);
    checkArgument('start', startSchema, start);
    const { sessionId = randomUUID(), invocationId = randomUUID(), ...caller } = sender;
    const { conversation = { history: [] }, owner } = start;
    const answers = start.answers === undefined ? undefined : readAnswers(start.answers);
    const { attributes, identity } = readRunOptions({ ...caller, owner, signal: start.signal }, true);
    start.signal?.throwIfAborted();
    conversation.history = readHistory(conversation.history);
    conversation.pending &&= readPending(conversation.pending);

    // Every guard and tool that is at work listens to this signal.
    const signal = AbortSignal.any(start.signal ? [start.signal] : []);
    setMaxListeners(0, signal);
    const context = { agent: this.name, sessionId, invocationId, attributes, ...(identity && { identity }) };
    return Invocation.begin(this.#settings, context, { ...start, conversation, answers, signal });
  }
}

/** The engine's settings for options that have been checked. `registry` holds the providers of this process. */
export function settingsFor(options: HostOptions, registry = registryOf(options.hooks)): Settings {
  const { bus, limits, maxAttempts = DEFAULT_MAX_ATTEMPTS, promptDuringPause, pendingWriters, describeError } = options;
  const all = bus ? [registry, bus] : [registry];
  const sources = limits ? all.map((source) => withinLimits(source, limits)) : all;
  const hooksKeepPauses = limits?.readOnly?.['BeforeInvocation.pending'] === undefined;
  const hasSessionStore = () =>
    Boolean(pendingWriters?.length) || registry.hooks.some(({ spec }) => spec.service === 'session-manager');
  return { sources, maxAttempts, promptDuringPause, pendingWriters, describeError, hooksKeepPauses, hasSessionStore };
}

function registryOf(providers: readonly HookProvider[] = []): HookRegistry {
  const registry = new HookRegistry();
  for (const provider of providers) registry.addHook(provider);
  return registry;
}
