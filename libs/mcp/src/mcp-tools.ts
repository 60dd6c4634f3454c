import { SetupError } from 'hookbus';
import { type Tool, tool, toolContent } from 'hookbus/agent';
import { ToolResultError } from 'hookbus/host';
import { labelOf, type McpOptions, readSettings } from './options.js';
import { blocksOf } from './result.js';
import type { Server } from './server.js';
import { type Offer, offersOf } from './tool-list.js';

/** A server's tools. They don't keep a program alive, and the server that they started ends when the program does. */
export interface McpTools extends ReadonlyArray<Tool> {
  /** Stops the server, or ends the session with it. Calls give error results from then on. */
  close(): Promise<void>;
}

/** Starts an MCP server, or connects to one, and resolves with its tools. Rejects with a `SetupError`. */
export async function mcpTools(options: McpOptions): Promise<McpTools> {
  const settings = readSettings(options);
  const label = labelOf(settings);
  // Only a program that has a server loads the SDK.
  const { Server } = await import('./server.js');
  const server = new Server(settings);
  try {
    const tools = offersOf(await server.listTools(), settings).map((offer) => toTool(offer, server, label));
    return Object.assign(tools, { close: () => server.close() });
  } catch (error) {
    await server.close();
    throw error;
  }
}

function toTool({ serverName, ...spec }: Offer, server: Server, label: string): Tool {
  try {
    return tool({
      ...spec,
      async run(input, { signal }) {
        const result = await server.call(serverName, input, signal);
        const content = blocksOf(result);
        if (!result.isError) return toolContent(...content);
        const message = 'The MCP tool reported an error.';
        throw new ToolResultError(message, content.length > 0 ? content : [{ text: message }]);
      },
    });
  } catch (cause) {
    const nextStep = `To do without it, pass exclude: [${JSON.stringify(serverName)}].`;
    throw new SetupError(`${label} has a tool that an agent can't take. ${(cause as Error).message} ${nextStep}`, {
      cause,
    });
  }
}
