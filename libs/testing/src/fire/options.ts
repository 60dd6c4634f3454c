import { randomUUID } from 'node:crypto';
import { type HookError, type InvocationContext, SetupError } from 'hookbus';
import { nameSchema } from 'hookbus/internal/setup';
import { anyObject, InvalidValue, validatedCopy } from 'hookbus/internal/values';
import { z } from 'zod';

const optionsSchema = z
  .strictObject({
    /** The default is `test-agent`. */
    agent: nameSchema,
    /** What the caller passed to `invoke`. */
    attributes: anyObject,
    /** Who the caller was proved to be. */
    identity: z.string(),
    /** By the name of an interrupt, what a person answers. Each must be asked for. */
    answers: anyObject,
    /** The attributes of that person, which `event.answeredBy(name)` gives. `hookbus.identity` counts as proved. */
    approver: anyObject,
    /** New for each event, unless given. */
    sessionId: z.string(),
    invocationId: z.string(),
    stepId: z.string(),
    /** The names that a hook's `tools` option is matched against. The default is those in the event. */
    toolNames: z.array(z.string()),
    /** Resolve with a hook's failure instead of rejecting, and reject if there is none. */
    expectFailure: z.boolean(),
  })
  .partial();

export type FireOptions = z.infer<typeof optionsSchema>;

/** A reply's text is about no tool, and nobody can be asked about it. */
const streamOptionsSchema = optionsSchema.omit({ answers: true, approver: true, toolNames: true });

export type StreamOptions = z.infer<typeof streamOptionsSchema>;

export function isOption(name: string): boolean {
  return Object.hasOwn(optionsSchema.shape, name);
}

export function readOptions(options: unknown): FireOptions {
  return read('fire()', optionsSchema, options);
}

export function readStreamOptions(options: unknown): StreamOptions {
  return read('a stream', streamOptionsSchema, options);
}

function read<Options>(what: string, schema: z.ZodType<Options> & { shape: object }, options: unknown): Options {
  try {
    return validatedCopy(schema, options);
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    const known = Object.keys(schema.shape).join(', ');
    throw new SetupError(`The options of ${what} are not valid: ${error.message}. It takes ${known}.`);
  }
}

export function contextFor(options: StreamOptions): InvocationContext {
  const { agent = 'test-agent', attributes = {}, identity } = options;
  const { sessionId = randomUUID(), invocationId = randomUUID() } = options;
  return { agent, sessionId, invocationId, attributes, ...(identity && { identity }) };
}

/** Throws a hook's failure unless the test expects one, and throws if it expects one in vain. */
export function checkFailure(event: string, failure: HookError | undefined, expectFailure = false): void {
  if (failure && !expectFailure) throw failure;
  if (!failure && expectFailure) throw new Error(`A hook was expected to fail on ${event}, but none did.`);
}
