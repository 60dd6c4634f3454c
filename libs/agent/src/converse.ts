import { randomUUID } from 'node:crypto';
import type { HookRegistry, InvocationContext, InvocationResult, Message } from 'hookbus';
import type { FollowUp } from 'hookbus/host';
import { Invocation, type OwnStart, type Settings } from 'hookbus/internal/engine';
import { traceInvocation } from 'hookbus/telemetry';
import { runLoop, type Setup } from './loop.js';

/** Runs an invocation, and then one for each follow-up prompt that a hook asks for. A resume has no prompt. */
export async function converse(
  setup: Setup,
  settings: Settings,
  sender: InvocationContext,
  start: OwnStart,
  prompt: Message | undefined,
): Promise<InvocationResult> {
  const { conversation, signal, onProgress, parent } = start;
  let follows: FollowUp | undefined;
  const result = await traceInvocation(sender, setup.model, async (instruments) => {
    // A resume learns from its pause whom it runs as, and a sub-agent has no stored conversation.
    const early = Boolean(settings.bus && prompt);
    const cleanUps = parent ? [] : prepareBuiltIns(settings.registry, sender, conversation, early);
    try {
      const invocation = await Invocation.begin(settings, sender, { ...start, instruments });
      const ended = await runLoop(setup, invocation, prompt, signal);
      follows = invocation.followUp;
      return ended;
    } finally {
      for (const cleanUp of cleanUps) await cleanUp();
    }
  });
  if (!follows) return result;

  // The caller's result is the last reply alone, and so is the text that it is left with.
  onProgress?.({ type: 'reset' });
  const caller = { ...follows.context, invocationId: randomUUID() };
  return converse(setup, settings, caller, { conversation, signal, onProgress, parent, follows }, follows.message);
}

function prepareBuiltIns({ hooks }: HookRegistry, context: InvocationContext, conversation: object, early: boolean) {
  return hooks.flatMap(({ builtIn, spec }) => {
    const canStartEarly = early && !spec.agents && !spec.shadow;
    return builtIn?.prepare?.({ context, conversation, canStartEarly }) ?? [];
  });
}
