import * as strands from '@strands-agents/sdk';
import { SetupError } from 'hookbus';
import type { Caller } from 'hookbus/internal/events';
import { readCaller } from './caller.js';
import { Invocation } from './invocation.js';
import type { Settings } from './options.js';
import { endExpiredPause, loadPending } from './pause.js';
import { Run, type Start } from './run.js';
import { errorResult, NO_RESULT } from './tool-results.js';

// Strands runs lower orders first, on its After events too.
const FIRST = Number.NEGATIVE_INFINITY;
const LAST = Number.POSITIVE_INFINITY;

/**
 * Hands Strands' events to the invocation that is under way. Only middleware lets a model or a tool run: Strands may
 * log and ignore what a hook throws, and any other hook can undo a `cancel`.
 */
export function attach(agent: strands.Agent, settings: Settings): void {
  let invocation: Invocation | undefined;
  let takingInput = false;
  let failure: Error | undefined;
  /** The caller of the invocation that has just ended, for one that a Strands hook starts as its continuation. */
  let lastCaller: Caller | undefined;
  let lastEnd: strands.AfterInvocationEvent | undefined;
  let middleware: (() => void)[] = [];

  function on<Event extends strands.HookableEvent & { agent: strands.LocalAgent }>(
    type: strands.HookableEventConstructor<Event>,
    order: number,
    handle: (event: Event) => void | Promise<void>,
  ): void {
    // A delegate's events pass through its parent's hooks too.
    agent.addHook(type, (event) => (event.agent === agent ? handle(event) : undefined), { order });
  }

  // Not on Strands' BeforeInvocation, which doesn't show the input, and isn't always followed by its After event.
  async function open(start: Start): Promise<Invocation> {
    const run = await Run.open(agent, settings, start);
    const { agent: _agent, sessionId: _session, invocationId: _invocation, ...caller } = run.context;
    lastCaller = caller;
    invocation = new Invocation(run);
    return invocation;
  }

  /** A continuation has the `invocationState` of the call before it, which after a resume describes the approver. */
  function openForCaller({ invocationState }: { invocationState: strands.InvocationState }): Promise<Invocation> {
    const continued = lastEnd?.resume !== undefined && lastEnd.invocationState === invocationState;
    return open({ caller: continued && lastCaller ? lastCaller : readCaller(invocationState) });
  }

  /** The last middleware to be added is the innermost, and nothing comes between it and the model or the tool. */
  function moveInnermost(): void {
    for (const remove of middleware) remove();
    middleware = [
      agent.addMiddleware(strands.InvokeModelStage, async function* (call, next) {
        if (!invocation) throw new Error("The model was not called, as the invocation's hooks are not open.");
        return yield* invocation.callModel(call, next);
      }),
      agent.addMiddleware(strands.ExecuteToolStage, async function* (call, next) {
        const { toolUseId } = call.toolUse;
        // A background task has a signal of its own, and can outlive the invocation and its hooks.
        if (call.cancelSignal !== agent.cancelSignal) return { result: errorResult(toolUseId, NO_RESULT.background) };
        const judged = invocation?.batch?.call(toolUseId);
        // Another Strands hook can lift the `cancel` that stands for a refused batch, but it can't get past here.
        if (judged && invocation?.batch?.passed) return { result: yield* judged.execute({ call, next }) };
        return { result: judged?.result ?? errorResult(toolUseId, NO_RESULT.notRun) };
      }),
    ];
  }
  moveInnermost();

  on(strands.BeforeInvocationEvent, FIRST, () => {
    endExpiredPause(agent);
    takingInput = true;
    failure = undefined;
  });

  on(strands.MessageAddedEvent, FIRST, async (event) => {
    // A direct tool call adds messages outside any invocation.
    if (!agent.isInvoking) return;
    if (!takingInput) return invocation?.messageAdded(event.message);
    const place = agent.messages.lastIndexOf(event.message);
    if (place >= 0) agent.messages.splice(place, 1);
    // Strands' own notice of an abort can come this early.
    if (agent.cancelSignal.aborted && (invocation || event.message.role === 'assistant')) return;
    if (!invocation) return (await openForCaller(event)).beginWithPrompt(event.message);
    throw new SetupError(
      'The hookbus plugin takes one input message for each invocation, as Strands shows them one at a time. Put the earlier ones in agent.messages.',
    );
  });

  on(strands.BeforeModelCallEvent, FIRST, async (event) => {
    takingInput = false;
    if (!invocation) await (await openForCaller(event)).begin([]);
    invocation?.run.throwIfFailed();
  });
  on(strands.BeforeModelCallEvent, LAST, moveInnermost);
  on(strands.AfterModelCallEvent, LAST, (event) => invocation?.afterModelCall(event));

  on(strands.BeforeToolsEvent, LAST, async (event) => {
    takingInput = false;
    if (!invocation) {
      const start = { approver: readCaller(event.invocationState), pending: loadPending(agent) };
      await (await open(start)).beginWithAnswers(event.message, start.pending);
    }
    await invocation?.beforeTools(event);
  });
  on(strands.BeforeToolCallEvent, LAST, moveInnermost);
  on(strands.AfterToolCallEvent, LAST, async (event) => {
    await invocation?.batch?.call(event.toolUse.toolUseId)?.judgeStandingIn(event);
    if (invocation?.run.stoppage) event.retry = false;
  });
  on(strands.ToolResultEvent, FIRST, ({ result }) => invocation?.batch?.record(result));
  on(strands.AfterToolsEvent, LAST, (event) => invocation?.afterTools(event));
  on(strands.InterruptEvent, FIRST, () => invocation?.interrupted());

  // It ends first, so that no other hook's throw leaves the chain open, and throws last, so that they all run.
  on(strands.AfterInvocationEvent, FIRST, async () => {
    const ending = invocation;
    invocation = undefined;
    takingInput = false;
    failure = await ending?.end();
  });
  on(strands.AfterInvocationEvent, LAST, (event) => {
    if (failure) throw failure;
    lastEnd = event;
  });
}
