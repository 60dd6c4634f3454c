import { z } from 'zod';
import { assertFits } from './data/schema.js';
import { InvalidValue } from './data/value.js';
import { SetupError } from './errors.js';

/** Names become parts of NATS subjects and keys, so they hold nothing that has a meaning there. */
export const nameSchema = z
  .string('expected a name')
  .regex(/^[A-Za-z0-9][\w-]{0,63}$/, 'expected 1 to 64 letters, digits, "-" or "_", starting with a letter or digit');

/** Throws a `SetupError` that names `what` unless `value` fits. */
export function checkSetup<T>(what: string, schema: z.ZodType<T>, value: unknown): asserts value is T {
  try {
    assertFits(schema, value);
  } catch (error) {
    throw error instanceof InvalidValue ? new SetupError(`${what} is not valid: ${error.message}.`) : error;
  }
}

/** Throws a `SetupError` unless `name` can stand in a subject. */
export function checkName(what: string, name: unknown): asserts name is string {
  if (name === undefined) throw new SetupError(`The ${what} is missing.`);
  checkSetup(`The ${what} ${JSON.stringify(name)}`, nameSchema, name);
}
