import { Refusal } from 'hookbus/internal/serving';
import { z } from 'zod';
import type { Api, Right } from './contract.js';
import type { Visitor } from './visitor.js';

export interface Method<Result> {
  /** Each method has to say. `none` still takes a visitor who is signed in. */
  readonly right: Right | 'none';
  run(body: unknown, visitor: Visitor): Result | Promise<Result>;
}

export type Methods = { readonly [Name in keyof Api]: Method<ReturnType<Api[Name]>> };

export const nothing = z.strictObject({});

/** A name or an id. It may be quoted in the log and in an error, so it has a bound. */
export const shortText = z.string().max(1024);

export function method<Request, Result>(
  right: Method<Result>['right'],
  schema: z.ZodType<Request>,
  run: (request: Request, visitor: Visitor) => Result | Promise<Result>,
): Method<Result> {
  return {
    right,
    run(body, visitor) {
      const { data, error } = schema.safeParse(body);
      if (error) throw new Refusal('invalid_input', `The request is not valid. ${z.prettifyError(error)}`);
      return run(data, visitor);
    },
  };
}
