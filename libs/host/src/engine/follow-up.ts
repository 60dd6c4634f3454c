import { type AfterInvocationEvent, HookError, type Message } from 'hookbus';
import type { FieldsOf } from 'hookbus/internal/events';
import type { Fired } from '../chain/firing.js';
import type { FollowUp } from './settings.js';
import type { InvocationState } from './state.js';

/** What our own hosts allow. A host of someone else's has to say that it sends follow-ups at all. */
export const DEFAULT_MAX_FOLLOW_UPS = 10;

/** What the hooks have asked for, if anything. Past the limit it fails the hook instead. */
export function followUpIn(
  { fields: { resume = [], followUps }, writers }: Fired<FieldsOf<typeof AfterInvocationEvent>>,
  state: InvocationState,
): FollowUp | undefined {
  const { chain, settings } = state;
  const content = typeof resume === 'string' ? [{ text: resume }] : resume;
  if (chain.failure || content.every(({ text }) => text?.trim() === '')) return undefined;
  const { maxFollowUps = 0 } = settings;
  if (followUps < maxFollowUps) {
    const { context, invocationState } = chain;
    const message: Message = { role: 'user', content };
    return { message, number: followUps + 1, context, invocationState, usage: state.usageWithEarlier };
  }
  const detail =
    maxFollowUps === 0
      ? 'set resume, but this agent takes no follow-up prompts. Give it maxFollowUps, or keep the hook from it with "agents".'
      : `set resume after ${followUps} follow-up prompts, which is maxFollowUps. Make it look at event.followUps.`;
  chain.failure = new HookError({ ...writers.resume, event: 'AfterInvocation' }, { code: 'invalid', detail });
  return undefined;
}
