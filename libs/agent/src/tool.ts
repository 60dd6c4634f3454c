import { Ajv } from 'ajv';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { type InvocationContext, SetupError, type ToolResultBlock, type ToolSpec } from 'hookbus';
import { type Delegate, ToolInputError } from 'hookbus/host';
import { toErrorInfo, toolSpecSchema } from 'hookbus/internal/events';
import { checkSetup } from 'hookbus/internal/setup';
import { checkDepth, countValues, type Fields } from 'hookbus/internal/values';
import { z } from 'zod';

export interface ToolContext {
  readonly toolUseId: string;
  readonly context: InvocationContext;
  /** Aborts when the invocation does. */
  readonly signal: AbortSignal;
  /** A copy of what the caller and the hooks have put there. */
  readonly invocationState: Readonly<Fields>;
  /** What the tool of `agent.asTool()` starts its sub-agent with. Pass it on if you wrap that tool. */
  readonly delegate?: Delegate | undefined;
}

/** A host need not have an `invocationState` to give. */
type HostToolContext = Omit<ToolContext, 'invocationState'> & Partial<ToolContext>;

export interface ToolDefinition<Schema, Input> {
  readonly name: string;
  readonly description: string;
  /** A zod schema or a JSON Schema, of an object. Input that doesn't fit never reaches `run`. */
  readonly inputSchema: Schema;
  /** Returns text, a JSON value or `toolContent(…)`. What it throws reaches the model as an error result. */
  run(input: Input, context: ToolContext): unknown;
}

export interface Tool {
  readonly spec: ToolSpec;
  /** Checks the input, and applies the schema's defaults and transforms. Guards judge what it returns. */
  readonly parse?: (input: Fields) => unknown;
  /** Runs the tool. The loop passes what `parse` made of the input as `parsed`. Without that, it parses the input itself. */
  run(input: Fields, context: HostToolContext, parsed?: { readonly value: unknown }): Promise<ToolResultBlock[]>;
}

export function tool<Schema extends z.core.$ZodType>(definition: ToolDefinition<Schema, z.output<Schema>>): Tool;
export function tool<Input = Fields>(definition: ToolDefinition<Fields, Input>): Tool;
export function tool(definition: ToolDefinition<z.core.$ZodType | Fields, never>): Tool {
  const { name, description } = definition;
  const what = `The tool ${JSON.stringify(name)}`;
  if (typeof definition.run !== 'function') throw new SetupError(`${what} needs a run function.`);
  const { jsonSchema, parse } = readSchema(what, definition.inputSchema);
  const spec = { name, description, inputSchema: jsonSchema };
  checkSetup(what, toolSpecSchema, spec);
  return {
    spec,
    parse,
    async run(input, context, parsed) {
      const value = parsed ? parsed.value : await parse(input);
      context.signal.throwIfAborted();
      return toBlocks(await definition.run(value as never, { invocationState: {}, ...context }));
    },
  };
}

class ToolContent {
  constructor(readonly blocks: ToolResultBlock[]) {}
}

/** Lets a tool answer with images, documents or several blocks. */
export function toolContent(...blocks: ToolResultBlock[]): unknown {
  return new ToolContent(blocks);
}

function misfit(problems: string): ToolInputError {
  return new ToolInputError(`The input does not fit the tool's schema: ${problems}`);
}

interface InputSchema {
  readonly jsonSchema: Fields;
  readonly parse: (input: Fields) => unknown;
}

function readSchema(what: string, schema: z.core.$ZodType | Fields): InputSchema {
  try {
    const read = schema instanceof z.core.$ZodType ? readZod(schema) : readJsonSchema(schema);
    if (read.jsonSchema.type !== 'object')
      throw new Error('it must be a zod 4 object, or a JSON Schema of type "object"');
    return read;
  } catch (error) {
    throw new SetupError(`${what} has an inputSchema that can't be used: ${toErrorInfo(error).message}.`);
  }
}

function readZod(schema: z.core.$ZodType): InputSchema {
  const { $schema: _dialect, ...jsonSchema } = z.toJSONSchema(schema, { io: 'input' });
  return {
    jsonSchema: { type: 'object', ...jsonSchema },
    async parse(input) {
      const parsed = await z.safeParseAsync(schema, input);
      if (!parsed.success) throw misfit(z.prettifyError(parsed.error));
      return parsed.data;
    },
  };
}

const AJV_OPTIONS = { strict: false, validateFormats: false };
/** Shared, as compiling a dialect's own schema costs far more than compiling a tool's. */
const schemaCheckers = new Map<typeof Ajv, Ajv>();

function readJsonSchema(schema: Fields): InputSchema {
  const jsonSchema = structuredClone(schema);
  // Its check would return a promise, which any input would pass.
  if (jsonSchema.$async) throw new Error('$async is not supported');
  const Dialect = String(jsonSchema.$schema).includes('draft-07') ? Ajv : Ajv2020;
  const checker = schemaCheckers.get(Dialect) ?? new Dialect(AJV_OPTIONS);
  schemaCheckers.set(Dialect, checker);
  if (!checker.validateSchema(jsonSchema)) throw new Error(checker.errorsText(checker.errors, { dataVar: 'schema' }));
  const ajv = new Dialect({ ...AJV_OPTIONS, validateSchema: false });
  const fits = ajv.compile(jsonSchema);
  return {
    jsonSchema,
    parse(input) {
      if (!fits(input)) throw misfit(ajv.errorsText(fits.errors, { dataVar: 'input' }));
      return input;
    },
  };
}

function toBlocks(output: unknown): ToolResultBlock[] {
  if (output instanceof ToolContent) return output.blocks;
  if (output === undefined) return [];
  if (typeof output === 'string') return [{ text: output }];
  // Before anything is copied. An object with toJSON may hold far more than it shows.
  if (!(typeof output === 'object' && output !== null && 'toJSON' in output)) countValues(output);
  return [{ json: toJson(output) }];
}

/** As `JSON.stringify` sees a value, so that dates and database rows work. Bytes stay bytes. */
function toJson(value: unknown, depth = 0): unknown {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return value;
  checkDepth(depth);
  if (Array.isArray(value)) return value.map((item) => toJson(item, depth + 1));
  if ('toJSON' in value && typeof value.toJSON === 'function') return value.toJSON();
  // A Map or a Set would come out empty. Left as it is, it gets a clear refusal.
  if (Symbol.iterator in value) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, toJson(field, depth + 1)]));
}
