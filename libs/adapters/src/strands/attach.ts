import * as strands from '@strands-agents/sdk';
import { SetupError } from 'hookbus';
import type { FollowUp } from 'hookbus/host';
import { NO_RESULT } from 'hookbus/internal/engine';
import type { Caller } from 'hookbus/internal/events';
import { readCaller, type Sender } from './caller.js';
import { errorResult, toStrandsMessage } from './content.js';
import { Follower } from './follower.js';
import type { PassedOutput } from './passed-output.js';
import { endExpiredPause } from './pause.js';
import { type Beginning, openRun, type PluginSettings, throwIfFailed } from './run.js';
import { withdrawMessage } from './transcript.js';

const NO_BACKGROUND = 'The tool was not run: this agent runs no tools in the background.';

// Strands runs lower orders first, on its After events too.
const FIRST = Number.NEGATIVE_INFINITY;
const LAST = Number.POSITIVE_INFINITY;

/**
 * Hands Strands' events to the invocation that is under way. Only middleware lets a model or a tool run: Strands may
 * log and ignore what a hook throws, and any other hook can undo a `cancel`.
 */
export function attach(agent: strands.Agent, settings: PluginSettings, passed: PassedOutput): void {
  let follower: Follower | undefined;
  let takingInput = false;
  let failure: Error | undefined;
  /** The caller of the invocation that has just ended, for one that a Strands hook starts as its continuation. */
  let lastCaller: Caller | undefined;
  let lastEnd: strands.AfterInvocationEvent | undefined;
  /** If one of Strands' hooks cancels it, the reply is that hook's notice, and no model's. */
  let lastModelCall: strands.BeforeModelCallEvent | undefined;
  let followUp: FollowUp | undefined;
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
  async function open(sender: Sender, beginning: Beginning = {}): Promise<Follower> {
    follower = new Follower(await openRun(agent, settings, sender, beginning));
    const { agent: _agent, sessionId: _session, invocationId: _id, ...caller } = follower.run.invocation.context;
    lastCaller = caller;
    passed.invocation = follower.run.invocation;
    return follower;
  }

  /** A continuation has the `invocationState` of the call before it, which after a resume describes the approver. */
  function openForCaller({ invocationState }: { invocationState: strands.InvocationState }): Promise<Follower> {
    const continued = lastEnd?.resume !== undefined && lastEnd.invocationState === invocationState;
    return continued && lastCaller ? open(lastCaller, { follows: followUp }) : open(readCaller(invocationState));
  }

  /** The last middleware to be added is the innermost, and nothing comes between it and the model or the tool. */
  function moveInnermost(): void {
    for (const remove of middleware) remove();
    middleware = [
      agent.addMiddleware(strands.InvokeModelStage, async function* (call, next) {
        if (!follower) throw new Error("The model was not called, as the invocation's hooks are not open.");
        return yield* passed.noteReply(follower.callModel(call, next));
      }),
      agent.addMiddleware(strands.ExecuteToolStage, async function* (call, next) {
        const { toolUseId } = call.toolUse;
        // A background task has a signal of its own, and can outlive the invocation and its hooks.
        if (call.cancelSignal !== agent.cancelSignal) return { result: errorResult(toolUseId, NO_BACKGROUND) };
        if (!follower?.batch) return { result: errorResult(toolUseId, NO_RESULT.notRun) };
        return { result: passed.note(yield* follower.batch.execute(call, next)) };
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
    if (!takingInput) return follower?.messageAdded(event.message);
    withdrawMessage(agent, event.message);
    // Strands' own notice of an abort can come this early.
    if (agent.cancelSignal.aborted && (follower || event.message.role === 'assistant')) return;
    if (!follower) return (await openForCaller(event)).input(event.message);
    throw new SetupError(
      'The hookbus plugin takes one input message for each invocation, as Strands shows them one at a time. Put the earlier ones in agent.messages.',
    );
  });

  on(strands.BeforeModelCallEvent, FIRST, async (event) => {
    takingInput = false;
    lastModelCall = event;
    if (!follower) await (await openForCaller(event)).input();
    else throwIfFailed(follower.run);
  });
  on(strands.BeforeModelCallEvent, LAST, moveInnermost);
  // Hooks get these after all middleware and before the caller, and can edit them in place.
  on(strands.ModelStreamUpdateEvent, LAST, ({ event }) => {
    if ('delta' in event) passed.check('ownReplies', event.delta);
  });
  on(strands.ContentBlockEvent, LAST, ({ contentBlock }) => passed.check('ownReplies', contentBlock));
  on(strands.ModelMessageEvent, LAST, ({ message }) => passed.check('ownReplies', message.content));
  on(strands.AfterModelCallEvent, LAST, (event) => {
    if (event.stopData && !lastModelCall?.cancel) passed.check('ownReplies', event.stopData.message.content);
    follower?.afterModelCall(event);
  });

  on(strands.BeforeToolsEvent, LAST, async (event) => {
    takingInput = false;
    if (!follower) {
      // Strands resumes a pause at its tool calls, with no model call.
      const resuming = await open(readCaller(event.invocationState), { resumed: true });
      resuming.run.transcript.ahead = [event.message];
      await resuming.input();
    }
    await follower?.beforeTools(event);
  });
  on(strands.BeforeToolCallEvent, LAST, moveInnermost);
  on(strands.AfterToolCallEvent, LAST, async (event) => {
    await follower?.batch?.afterToolCall(event, passed);
    if (follower?.run.invocation.stopped) event.retry = false;
  });
  on(strands.ToolResultEvent, FIRST, ({ result }) => follower?.batch?.record(result));
  on(strands.ToolResultEvent, LAST, ({ result }) => follower?.batch?.checkUnchanged([result], passed));
  on(strands.AfterToolsEvent, LAST, (event) => {
    follower?.batch?.checkUnchanged(event.message.content, passed);
    return follower?.afterTools(event);
  });
  on(strands.InterruptEvent, FIRST, () => {
    if (follower) follower.interrupted = true;
  });

  // It ends first, so that no other hook's throw leaves the chain open, and throws last, so that they all run.
  on(strands.AfterInvocationEvent, FIRST, async () => {
    const ending = follower;
    follower = undefined;
    takingInput = false;
    failure = await ending?.end();
    followUp = ending?.run.invocation.followUp;
  });
  on(strands.AfterInvocationEvent, LAST, (event) => {
    if (failure) throw failure;
    if (followUp) event.resume = toStrandsMessage(followUp.message).content;
    lastEnd = event;
  });
}
