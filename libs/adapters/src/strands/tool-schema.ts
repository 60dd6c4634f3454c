import * as strands from '@strands-agents/sdk';
import type { ParsedInput, ParseInput } from 'hookbus/internal/approvals';

/**
 * A Strands tool applies its zod schema inside its own `stream`, after the guards. The SDK has no public way to reach
 * that schema, or to skip it, so this file reads private fields. The tests fail if a version of the SDK renames them.
 */

interface Schema {
  parse(input: unknown): unknown;
  readonly def: { readonly type: string };
}

interface ZodToolFields {
  readonly _inputSchema: Schema;
  readonly _callback: (input: unknown, context: strands.ToolContext) => strands.JSONValue;
}

export const STRUCTURED_OUTPUT_TOOL = 'strands_structured_output';

export function parserOf(tool: strands.Tool | undefined): ParseInput | undefined {
  if (tool instanceof strands.ZodTool) {
    const schema = (tool as unknown as ZodToolFields)._inputSchema;
    return schema.def.type === 'void' ? undefined : (input) => schema.parse(input);
  }
  const schema = tool?.name === STRUCTURED_OUTPUT_TOOL ? (tool as { _schema?: Schema })._schema : undefined;
  return schema && ((input) => schema.parse(input));
}

/** The tool, but working on what its schema has made already. To parse that again would repeat every transform. */
export function withParsedInput(tool: strands.Tool, parsed: ParsedInput): strands.Tool {
  const parse = () => {
    if ('error' in parsed) throw parsed.error;
    return parsed.value;
  };
  if (!(tool instanceof strands.ZodTool)) return Object.assign(Object.create(tool), { _schema: { parse } });
  const { name, description } = tool;
  const { _callback: run } = tool as unknown as ZodToolFields;
  const inner = new strands.FunctionTool({ name, description, callback: (_input, context) => run(parse(), context) });
  return Object.assign(Object.create(tool), { _functionTool: inner });
}
