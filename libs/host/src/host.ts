import { randomUUID } from 'node:crypto';
import { checkSetup } from 'hookbus/internal/setup';
import { copy } from 'hookbus/internal/values';
import { z } from 'zod';
import { Invocation } from './engine/invocation.js';
import type { HostOptions, Progress, Settings, Start } from './engine/settings.js';
import { commonOptions, idSchema, readOnlySchema, registryOf } from './host-options.js';
import * as input from './input.js';

/** Who sent the prompt. With `answers`, it is who answered, and only the hook that asked is told. */
export interface Sender extends input.CallerOptions {
  /** Names the conversation. The default is a new UUID. */
  readonly sessionId?: string | undefined;
  /** The default is a new UUID. */
  readonly invocationId?: string | undefined;
}

const optionsSchema = commonOptions
  .extend({
    describeError: z.function().optional(),
    limits: z
      .strictObject({
        readOnly: readOnlySchema.optional(),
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
  follows: z.object({ number: z.int().positive() }, 'expected the followUp of an invocation').optional(),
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
    this.#settings = { ...options, registry: registryOf(options.hooks), checks: input };
  }

  /** Opens the hooks for one invocation. It rejects with a `HookError` if it can't tell which hooks apply. */
  async begin(sender: Sender = {}, start: Partial<Start> = {}): Promise<Invocation> {
    input.checkArgument('sender', senderSchema, sender);
    input.checkArgument('start', startSchema, start);
    const { sessionId = randomUUID(), invocationId = randomUUID(), ...caller } = sender;
    const { conversation = { history: [] }, owner } = start;
    const answers = start.answers === undefined ? undefined : input.readAnswers(start.answers);
    const { attributes, identity, invocationState } = input.readRunOptions(
      { ...caller, owner, signal: start.signal },
      true,
    );
    start.signal?.throwIfAborted();
    conversation.history = input.readHistory(conversation.history);
    conversation.state &&= input.readState(conversation.state);
    conversation.pending &&= input.readPending(conversation.pending);

    const broken = new AbortController();
    const signal = AbortSignal.any([broken.signal, start.signal ?? broken.signal]);
    const onProgress = (event: Progress) => {
      try {
        start.onProgress?.(copy(event));
      } catch (error) {
        broken.abort(error);
      }
    };
    const context = { agent: this.name, sessionId, invocationId, attributes, ...(identity && { identity }) };
    return Invocation.begin(this.#settings, context, {
      ...start,
      conversation,
      answers,
      invocationState,
      signal,
      onProgress: start.onProgress && onProgress,
    });
  }
}
