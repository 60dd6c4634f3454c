import type { ToolSet } from 'ai';
import * as ai from 'ai';
import { SetupError } from 'hookbus';
import { type ParseInput, ToolInputError } from 'hookbus/host';
import type { SdkTool } from './sdk-types.js';
import type { ToolOutput } from './tool-output.js';

/** How a tool of the SDK takes its input and gives its output. */

/** Throws for a tool that would run where no guard can stop it, or whose result no hook would see. */
export function checkTools(tools: ToolSet): void {
  for (const [name, tool] of Object.entries(tools)) {
    if (tool.type !== 'provider' && tool.execute) continue;
    const why =
      tool.type === 'provider' ? 'is defined by the provider, which may run it' : 'has no execute, so it runs';
    throw new SetupError(`The tool "${name}" ${why} past every hook. Leave it out, or make it a tool with execute.`);
  }
}

export function parserOf(toolName: string, tool: SdkTool): ParseInput | undefined {
  const { validate } = ai.asSchema(tool.inputSchema);
  if (!validate) return undefined;
  return async (input) => {
    const checked = await validate(input);
    if (checked.success) return checked.value;
    const cause = new ai.InvalidToolInputError({ toolName, toolInput: JSON.stringify(input), cause: checked.error });
    throw new ToolInputError(cause.message, { cause });
  };
}

/** A tool may yield its output in stages. No hook judges the early ones, so only the last counts. */
export async function lastOf(output: unknown): Promise<unknown> {
  if (!(typeof output === 'object' && output !== null && Symbol.asyncIterator in output)) return output;
  let last: unknown;
  for await (last of output as AsyncIterable<unknown>);
  return last;
}

/** A provider sends an output as JSON text, so that is the form which hooks judge. */
export function plainOutput(output: unknown): ToolOutput {
  if (typeof output === 'string') return { type: 'text', value: output };
  return { type: 'json', value: JSON.parse(JSON.stringify(output) ?? 'null') };
}
