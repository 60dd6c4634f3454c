import { SetupError } from 'hookbus';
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

export function readOptions(options: unknown): FireOptions {
  try {
    return validatedCopy(optionsSchema, options);
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    const known = Object.keys(optionsSchema.shape).join(', ');
    throw new SetupError(`The options of fire() are not valid: ${error.message}. It takes ${known}.`);
  }
}
