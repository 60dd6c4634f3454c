import type { InvocationResult, Message, ToolSpec } from 'hookbus';
import { AgentError, type AllowedCall, type Invocation, type ToolStep } from 'hookbus/host';
import { copy } from 'hookbus/internal/values';
import type { Model } from 'hookbus/models';
import { traceModelCall, traceToolRun } from 'hookbus/telemetry';
import type { Tool } from './tool.js';

/** What an agent is, apart from its hooks and its conversation. */
export interface Setup {
  readonly model: Model;
  readonly systemPrompt: string | undefined;
  readonly tools: ReadonlyMap<string, Tool>;
  readonly toolSpecs: ToolSpec[];
  readonly maxTurns: number;
}

/** Takes turns with the model and the tools until the engine has a result. A resume has no prompt. */
export async function runLoop(
  { model, systemPrompt, tools, toolSpecs, maxTurns }: Setup,
  invocation: Invocation,
  prompt: Message | undefined,
  signal: AbortSignal,
): Promise<InvocationResult> {
  const runTool = ({ name, toolUseId, unparsedInput, parsed }: AllowedCall, { delegate }: ToolStep) => {
    const { invocationState } = invocation;
    const context = { toolUseId, context: copy(invocation.context), invocationState, signal, delegate };
    return (tools.get(name) as Tool).run(unparsedInput, context, parsed as { value: unknown } | undefined);
  };
  try {
    await invocation.input(prompt && [prompt]);
    for (let turns = 0; !invocation.result; ) {
      if (invocation.wantsTools) {
        const batch = await invocation.tools(tools);
        await batch.run(runTool, traceToolRun);
      } else if (turns < maxTurns) {
        const { modelId, contextWindow } = model;
        const step = await invocation.model({ modelId, contextWindow, toolSpecs, systemPrompt });
        if (step.type === 'refused') break;
        const verdict = await step.run(
          (request) =>
            model.generate(request, {
              signal: step.signal,
              onText: step.text,
              onTextEnd: step.endText,
              onOtherOutput: step.otherOutput,
            }),
          (work) => traceModelCall(model, work),
        );
        if (verdict.type === 'use') turns++;
      } else {
        const message = `The model was still calling tools after ${turns} turns. Raise maxTurns to allow more.`;
        throw new AgentError('max_turns', message);
      }
    }
  } catch (error) {
    return invocation.end({ error });
  }
  return invocation.end();
}
