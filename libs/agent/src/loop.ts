import type { InvocationResult, Message, ToolSpec } from 'hookbus';
import { AgentError, type AllowedCall, type Invocation, type ModelVerdict } from 'hookbus/host';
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
  setup: Setup,
  invocation: Invocation,
  prompt: Message | undefined,
  signal: AbortSignal,
): Promise<InvocationResult> {
  try {
    await invocation.input(prompt && [prompt]);
    for (let turns = 0; !invocation.result; ) {
      if (invocation.wantsTools) await runTools(setup, invocation, signal);
      else if (turns === setup.maxTurns) throw tooManyTurns(turns);
      else if ((await callModel(setup, invocation, signal)).type === 'use') turns++;
    }
  } catch (error) {
    return invocation.end({ error });
  }
  return invocation.end();
}

async function callModel(setup: Setup, invocation: Invocation, signal: AbortSignal): Promise<ModelVerdict> {
  const { model, toolSpecs, systemPrompt } = setup;
  const { modelId, contextWindow } = model;
  const step = await invocation.model({ modelId, contextWindow, toolSpecs, systemPrompt });
  if (step.type === 'refused') return step;
  return step.run(
    (request) => model.generate(request, { signal, onText: step.text }),
    (work) => traceModelCall(model, work),
  );
}

async function runTools({ tools }: Setup, invocation: Invocation, signal: AbortSignal): Promise<void> {
  const runTool = ({ name, toolUseId, unparsedInput, parsed }: AllowedCall) => {
    const context = { toolUseId, context: copy(invocation.context), signal };
    return (tools.get(name) as Tool).run(unparsedInput, context, parsed as { value: unknown } | undefined);
  };
  const batch = await invocation.tools(tools);
  await batch.run(runTool, traceToolRun);
}

function tooManyTurns(turns: number): AgentError {
  const message = `The model was still calling tools after ${turns} turns. Raise maxTurns to allow more.`;
  return new AgentError('max_turns', message);
}
