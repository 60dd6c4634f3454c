import { AfterToolsEvent, type Message, type Pending, type StepOutcome, toolUsesOf } from 'hookbus';
import { type Approvals, judgeBatch } from 'hookbus/internal/approvals';
import { Step } from 'hookbus/internal/chain';
import { NO_RESULT } from 'hookbus/internal/loop-rules';
import { pauseBatch } from './pause.js';
import { addMessage, type Run, stoppage, throwIfStopped } from './run.js';
import { ToolCall } from './tool-call.js';
import { errorResult, resultsIn, resultsMessage } from './tool-results.js';

/** The terms on which the calls in the last message run. A pause keeps them. */
export interface Batch extends Pick<Pending, 'offeredTools' | 'unreadableInputs'> {
  readonly approvals: Approvals;
}

interface BatchEnding {
  /** The assistant's message that made the calls. */
  readonly message: Message;
  readonly endTurn: boolean | string | undefined;
}

/** Judges and runs the calls in the last message. Unless it pauses, each has a result afterwards, come what may. */
export async function runBatch(run: Run, batch: Batch): Promise<BatchEnding> {
  const { chain, conversation } = run;
  if (stoppage(run)) await closeOpenCalls(run, NO_RESULT.notRun);
  throwIfStopped(run);

  const { history } = conversation;
  const message = history.at(-1) as Message;
  const toolUses = toolUsesOf(message);
  const calls = toolUses.map((toolUse) => new ToolCall(run, batch, toolUse));
  const step = new Step(toolUses.map(({ name }) => name));

  const judging = { chain, approvals: batch.approvals, step };
  const { cancellation, interrupts } = await judgeBatch(judging, { message, history }, calls, () => stoppage(run));
  let outcome: StepOutcome =
    stoppage(run) ?? (cancellation ? 'cancelled' : interrupts.length > 0 ? 'interrupted' : 'ok');
  await Promise.all(calls.map((call) => (outcome === 'ok' ? call.run() : call.abandon(outcome))));
  step.toolNames.push(...calls.flatMap((call) => call.toolNames));

  if (outcome === 'interrupted') pauseBatch(run, batch, interrupts);
  else {
    outcome = stoppage(run) ?? outcome;
    if (!(await addResults(run, calls))) outcome = 'hook_failed';
  }

  const results = outcome === 'interrupted' ? resultsMessage([]) : resultsIn(conversation.history, toolUses);
  const after = await chain.fire(
    AfterToolsEvent,
    { outcome, message: results, history: conversation.history },
    { step },
  );
  throwIfStopped(run);
  return { message, endTurn: after.fields.endTurn };
}

/** Returns false if a hook failed on the message, so that stand-ins took its place. */
async function addResults(run: Run, calls: readonly ToolCall[]): Promise<boolean> {
  const message = resultsMessage(calls.map(({ result }) => result));
  try {
    await addMessage(run, message, resultsMessage(calls.map(({ standIn }) => standIn)));
  } catch {
    // The chain keeps the failure, which is thrown once AfterTools has fired.
    return false;
  }
  for (const { result, cancelledBy } of calls) {
    run.emit?.({ type: 'toolResult', toolResult: result, ...(cancelledBy && { cancelledBy }) });
  }
  return true;
}

/** Answers the calls in the last message, if it has any, without running them. */
export async function closeOpenCalls(run: Run, text: string): Promise<void> {
  const open = toolUsesOf(run.conversation.history.at(-1));
  if (open.length === 0) return;
  const message = resultsMessage(open.map(({ toolUseId }) => errorResult(toolUseId, text)));
  run.conversation.pending = undefined;
  await addMessage(run, message, message);
}
