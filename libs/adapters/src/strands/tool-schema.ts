import * as strands from '@strands-agents/sdk';
import type { ParsedInput, ParseInput } from 'hookbus/host';

/**
 * A Strands tool applies its zod schema inside its own `stream`, after the guards. The SDK has no public way to reach
 * that schema, or to skip it, so this file reads private fields. The tests fail if a version of the SDK renames them.
 */

interface Schema {
  parse(input: unknown): unknown;
  readonly def: { readonly type: string };
}

export const STRUCTURED_OUTPUT_TOOL = 'strands_structured_output';

/** The tools of one batch, as the engine asks for them. */
export class StrandsTools {
  /** By `toolUseId`, the tool that Strands is about to run. One of its hooks may have put it in the registered one's place. */
  readonly selected = new Map<string, strands.Tool | undefined>();

  constructor(private readonly agent: strands.Agent) {}

  get(name: string, toolUseId: string): { tool: strands.Tool; parse: ParseInput | undefined } | undefined {
    const selected = this.selected.get(toolUseId);
    const tool = selected?.name === name ? selected : this.agent.toolRegistry.get(name);
    return tool && { tool, parse: parserOf(tool) };
  }
}

/** A schema always gets the same function, by which the engine knows that its verdict still holds. */
const parsers = new WeakMap<Schema, ParseInput>();

function parserOf(tool: strands.Tool): ParseInput | undefined {
  const { _inputSchema, _schema } = tool as unknown as { _inputSchema: Schema; _schema?: Schema };
  if (tool instanceof strands.ZodTool && _inputSchema.def.type === 'void') return undefined;
  const schema = tool instanceof strands.ZodTool ? _inputSchema : tool.name === STRUCTURED_OUTPUT_TOOL && _schema;
  if (!schema) return undefined;
  if (!parsers.has(schema)) parsers.set(schema, (input) => schema.parse(input));
  return parsers.get(schema);
}

/** The tool, but working on what its schema has made already. To parse that again would repeat every transform. */
export function withParsedInput(tool: strands.Tool, parsed: ParsedInput): strands.Tool {
  const parse = () => {
    if ('error' in parsed) throw parsed.error;
    return parsed.value;
  };
  if (!(tool instanceof strands.ZodTool)) return Object.assign(Object.create(tool), { _schema: { parse } });
  const { name, description } = tool;
  const run: (input: unknown, context: strands.ToolContext) => strands.JSONValue = Reflect.get(tool, '_callback');
  const inner = new strands.FunctionTool({ name, description, callback: (_input, context) => run(parse(), context) });
  return Object.assign(Object.create(tool), { _functionTool: inner });
}
