import { toErrorInfo } from 'hookbus/internal/events';
import { z } from 'zod';
import { celCompiler, type Variables } from './cel.js';

type Attributes = Readonly<Record<string, unknown>>;

/** What a rule's `when` can read. */
export interface CallFacts {
  /** The tool that would run. */
  readonly tool: string;
  readonly input: Readonly<Record<string, unknown>>;
  readonly agent: string;
  /** Of whoever wrote the prompt, even after someone else has resumed the run. */
  readonly attributes: Attributes;
}

/** What a rule's `approver` can read. */
export interface ApprovalFacts extends CallFacts {
  /** The attributes of whoever answered. */
  readonly approver: Attributes;
}

type Test<Facts> = (facts: Facts) => boolean;

export interface Condition<Facts> {
  /** Throws if it can't tell. */
  readonly holds: Test<Facts>;
  /** The caller's attributes that it is known to read. Those of a function are not known. */
  readonly attributes: readonly string[];
}

const CALL_VARIABLES = { tool: 'string', input: 'map<string, dyn>', agent: 'string', attributes: 'map<string, dyn>' };

export const whenSchema = conditionSchema<CallFacts>(CALL_VARIABLES);
export const approverSchema = conditionSchema<ApprovalFacts>({ ...CALL_VARIABLES, approver: 'map<string, dyn>' });

function conditionSchema<Facts extends object>(variables: Variables) {
  const compile = celCompiler(variables);
  return z
    .custom<string | Test<Facts>>(
      (value) => typeof value === 'string' || typeof value === 'function',
      'expected a CEL condition as text',
    )
    .transform((given, context): Condition<Facts> => {
      try {
        const { evaluate, attributes } =
          typeof given === 'string' ? compile(given) : { evaluate: given, attributes: [] };
        return { holds: trueOrFalse<Facts>(evaluate), attributes };
      } catch (error) {
        const known = Object.keys(variables).join(', ');
        context.addIssue(`the condition is not valid: ${toErrorInfo(error).message}. Write CEL over ${known}`);
        return z.NEVER;
      }
    });
}

function trueOrFalse<Facts>(evaluate: (facts: Facts) => unknown): Test<Facts> {
  return (facts) => {
    const result = evaluate(facts);
    if (typeof result === 'boolean') return result;
    // An async function's rejection must not end the process.
    if (result instanceof Promise) result.catch(() => {});
    throw new Error('the condition gave neither true nor false');
  };
}
