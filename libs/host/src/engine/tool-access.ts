import type { BeforeToolCallEvent } from 'hookbus';
import type { ParseInput } from '../approvals/tool-input.js';
import type { Offer } from './state.js';
import { type ToolReport, toolError } from './tool-outcome.js';

/** The tools that a host can run, by name. A `Map` will do. A tool's `parse` applies its schema before guards judge. */
export interface HostTools {
  get(name: string, toolUseId: string): (object & { readonly parse?: ParseInput | undefined }) | undefined;
}

type Call = Pick<BeforeToolCallEvent, 'toolUse' | 'requestedTool'>;

/** Says which calls of a batch can reach a tool, whatever the hooks make of them. */
export class ToolAccess {
  constructor(
    private readonly tools: HostTools,
    /** It has no `offeredTools` if no model made the calls, and then no tool is hidden. */
    readonly offer: Offer,
  ) {}

  /** The schema of the tool that this call will run, if it will run one. */
  parserFor(call: Call): ParseInput | undefined {
    return this.obstacleTo(call) ? undefined : this.tools.get(call.toolUse.name, call.toolUse.toolUseId)?.parse;
  }

  /** The error that a call ends in, if it can't run. */
  obstacleTo({ toolUse: { name, toolUseId }, requestedTool }: Call): ToolReport | undefined {
    const { offeredTools, unreadableInputs } = this.offer;
    // A hook may reroute a call to a hidden tool. The model may not ask for one, or learn that it exists.
    const hidden = offeredTools?.includes(requestedTool) === false && this.tools.get(requestedTool, toolUseId);
    if (hidden || !this.tools.get(name, toolUseId)) {
      const missing = JSON.stringify(hidden ? requestedTool : name);
      return toolError(toolUseId, 'unknown_tool', `There is no tool named ${missing}.`);
    }
    if (!Object.hasOwn(unreadableInputs, toolUseId)) return undefined;
    return toolError(toolUseId, 'invalid_input', unreadableInputs[toolUseId] as string);
  }
}
