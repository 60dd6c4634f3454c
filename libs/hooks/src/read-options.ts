import { z } from 'zod';
import { SetupError } from './errors.js';

/** A provider's options with their defaults, or a `SetupError`. */
export function readOptions<Schema extends z.ZodType>(
  provider: string,
  schema: Schema,
  options: unknown,
): z.output<Schema> {
  const parsed = schema.safeParse(options);
  if (!parsed.success)
    throw new SetupError(`The options of ${provider} are not valid:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
