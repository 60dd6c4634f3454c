import {
  countJsonValues,
  type Fields,
  isPlainObject,
  MAX_NESTING,
  MAX_VALUES,
  TooManyValues,
} from 'hookbus/internal/values';

/** A problem is a sentence for the model, which can then try again. It quotes none of the input. */
export type ToolInput = { readonly input: Fields; readonly problem?: string };

export const CUT_OFF = 'The input was cut off or is not valid JSON. Send it again, shorter if it was long.';
const NOT_AN_OBJECT = 'The input is not a JSON object. Send an object that fits the input schema.';
const TOO_DEEP = `The input is nested more than ${MAX_NESTING} deep. Send a flatter one.`;
const TOO_MANY = `The input is too large: it holds more than ${MAX_VALUES} values. Send a smaller one.`;
const TOO_LARGE = 'The input holds a number too large to read exactly. Send it as a string.';

/** Reads the JSON text that a model wrote for a tool: exactly, or as `{}` with the problem. */
export function readToolInput(json: string): ToolInput {
  if (json.trim() === '') return { input: {} };
  let input: unknown;
  try {
    countJsonValues(json);
    input = JSON.parse(json);
  } catch (error) {
    if (error instanceof SyntaxError) return { input: {}, problem: CUT_OFF };
    return { input: {}, problem: error instanceof TooManyValues ? TOO_MANY : TOO_DEEP };
  }
  if (!isPlainObject(input)) return { input: {}, problem: NOT_AN_OBJECT };
  const problem = findProblem(json);
  return problem ? { input: {}, problem } : { input };
}

/** Scans valid JSON text, because on Node 20 `JSON.parse` doesn't show a reviver the digits it rounded. */
function findProblem(json: string): string | undefined {
  let inString = false;
  let depth = 0;
  for (const [token] of json.matchAll(/\\.|["[\]{}]|\d[\d.eE+-]*/g)) {
    if (token === '"') inString = !inString;
    else if (inString) continue;
    else if (token === '{' || token === '[') depth++;
    else if (token === '}' || token === ']') depth--;
    else if (isRounded(token)) return TOO_LARGE;
    if (depth > MAX_NESTING) return TOO_DEEP;
  }
  return undefined;
}

/** Beyond 2^53 a number must print with the digits it came with, and a plain integer must also equal them. */
function isRounded(literal: string): boolean {
  const value = Number(literal);
  if (value <= Number.MAX_SAFE_INTEGER) return false;
  if (value === Infinity || significantDigits(literal) !== significantDigits(String(value))) return true;
  return /^\d+$/.test(literal) && BigInt(literal) !== BigInt(value);
}

function significantDigits(literal: string): string | undefined {
  return /[1-9](?:\d*[1-9])?/.exec(literal.replace('.', ''))?.[0];
}
