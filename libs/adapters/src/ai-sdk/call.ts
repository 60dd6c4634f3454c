import type { ModelMessage, PrepareStepFunction, StopCondition, ToolSet } from 'ai';
import { SetupError, toolUsesOf } from 'hookbus';
import { resolveModel } from './model-terms.js';
import type { Run } from './run.js';
import { checkTools } from './sdk-tool.js';
import type { CallOptions, ToolContexts } from './sdk-types.js';
import { StandInModel } from './stand-in-model.js';
import type { Tools } from './tools.js';

/** Turns the options of one call into those that the SDK gets, in which nothing reaches a model or a tool directly. */

const CHANGES_CALLS = 'it changes a call after the guards have judged it. Do that in a hook on AfterModelCall';

const REFUSED_OPTIONS = {
  experimental_repairToolCall: CHANGES_CALLS,
  repairToolCall: CHANGES_CALLS,
  experimental_refineToolInput: CHANGES_CALLS,
  experimental_toolCallers: 'it lets tools call tools past the hooks. Offer them to the model instead',
  experimental_steering: 'it adds messages past the hooks. Send them in the next call',
  streamRetries: 'hooks decide on retries in a stream. Add a ModelRetryStrategy to them',
};

const CONTEXTS = ['experimental_context', 'experimental_sandbox', 'runtimeContext', 'toolsContext'] as const;

/** The SDK wants a message even when no model is to be called. */
const NO_INPUT: ModelMessage = { role: 'user', content: '' };

export function checkOptions(options: CallOptions): void {
  if (typeof options !== 'object' || options === null) {
    throw new SetupError('A wrapped call takes an object of options, with a model and a prompt.');
  }
  checkTools(options.tools ?? {});
  for (const [name, why] of Object.entries(REFUSED_OPTIONS)) {
    if (Reflect.get(options, name)) throw new SetupError(`The option ${name} can't be used with hooks: ${why}.`);
  }
}

export function contextsIn(given: ToolContexts | undefined): ToolContexts {
  return Object.fromEntries(CONTEXTS.flatMap((name) => (given?.[name] === undefined ? [] : [[name, given[name]]])));
}

/** Has the input judged, and in a resume the paused batch too. Resolves with the messages that the SDK starts from. */
export async function takeInput(run: Run, tools: Tools, given: ModelMessage[], resumes: boolean) {
  const { invocation, content, conversation } = run;
  const system = given.filter(({ role }) => role === 'system');
  // A resume goes on from what the conversation holds, whatever the caller says that the calls were.
  await invocation.input(resumes ? [] : content.fromMessages(given, { mayBeForged: true }));
  if (resumes && !invocation.result) await tools.judge();
  if (invocation.result) return [...system, NO_INPUT];
  if (!resumes) return [...system, ...content.toMessages(conversation.history)];
  return [...system, ...tools.messages, ...tools.replayApprovals()];
}

export function guardedOptions(options: CallOptions, run: Run, tools: Tools, messages: ModelMessage[]): CallOptions {
  const {
    prompt: _prompt,
    toolApproval: _madeAGuard,
    experimental_toolApprovalSecret: _notNeeded,
    experimental_prepareStep,
    prepareStep = experimental_prepareStep,
    stopWhen = () => true,
    ...rest
  } = options;
  const { invocation, content, conversation } = run;
  const model = resolveModel(options.model);
  const system = messages.filter(({ role }) => role === 'system');
  const finishTools = () => run.within(undefined, () => tools.finish());

  // It has the last word on each step's model, so the caller's own can't swap the hooks out with it.
  const prepare: PrepareStepFunction = async (step) => {
    await finishTools();
    tools.endReplay();
    if (!prepareStep || invocation.result) return { model: new StandInModel(model, run, tools) };
    // The SDK's own list lacks the hooks' edits, which a prepareStep that returns a part of it would undo.
    const history = [...system, ...content.toMessages(conversation.history)];
    const wanted = await prepareStep({ ...step, model, messages: history });
    Object.assign(tools.contexts, contextsIn(wanted));
    const edited = wanted?.messages && content.fromMessages(wanted.messages);
    return { ...wanted, model: new StandInModel(resolveModel(wanted?.model ?? model), run, tools, edited) };
  };

  const stops: StopCondition<ToolSet> = async (progress) => {
    // A failure is kept, and thrown as the call ends.
    await Promise.allSettled([finishTools()]);
    const { result, failure } = invocation;
    if (failure) return true;
    // A hook's closing text takes one more step to show.
    if (result) return toolUsesOf(result.message).length > 0;
    const verdicts = await Promise.all([stopWhen].flat().map(async (condition) => condition(progress)));
    return verdicts.some(Boolean);
  };

  return {
    ...rest,
    model: new StandInModel(model, run, tools),
    messages,
    ...(options.tools && { tools: tools.standIns }),
    prepareStep: prepare,
    stopWhen: stops,
  };
}
