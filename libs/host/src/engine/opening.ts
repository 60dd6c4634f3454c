import { setMaxListeners } from 'node:events';
import { HookError, type InvocationContext } from 'hookbus';
import { identifyConversation, identityHeldBy } from 'hookbus/internal/contract';
import { toErrorInfo } from 'hookbus/internal/events';
import { Chain } from '../chain/chain.js';
import { sourcesOf } from '../delegation/inherited-hooks.js';
import { contextOfResume } from './pauses.js';
import type { OwnStart, Settings } from './settings.js';
import { InvocationState } from './state.js';
import { warmUp } from './warm-up.js';

/** Opens the hooks of an invocation. If a sub-agent's can't be opened, that is its parent's failure too. */
export async function openInvocation(
  settings: Settings,
  sender: InvocationContext,
  start: OwnStart,
): Promise<InvocationState> {
  const { registry, pendingWriters, limits } = settings;
  const { signal, instruments, conversation, follows, parent, inTurn } = start;
  // Every guard and tool that is at work listens to this signal, so a host passes one of its own.
  setMaxListeners(0, signal);
  const context = contextOf(sender, settings, start);
  // Replicas keep nothing of a sub-agent's conversation, which deleting its parent's would leave behind.
  if (!parent) identifyConversation(context, identityHeldBy(conversation));
  const generation = { settings, name: context.agent, registered: registry.registered, parent: parent?.generation };
  try {
    const warming = warmUp(generation.registered.providers, signal);
    if (warming) await warming;
    const sources = sourcesOf(generation);
    const options = { sources, context, signal, instruments, conversation, pendingWriters, limits, inTurn };
    const chain = await Chain.open(options, parent?.chain);
    chain.invocationState = follows?.invocationState ?? start.invocationState ?? chain.invocationState;
    return new InvocationState(chain, generation, start);
  } catch (cause) {
    if (parent && !signal.aborted) {
      const failure = { code: 'unavailable', detail: `can't be opened: ${toErrorInfo(cause).message}`, cause } as const;
      parent.chain.failure ??=
        cause instanceof HookError ? cause : new HookError({ event: 'BeforeInvocation' }, failure);
    }
    throw cause;
  }
}

function contextOf(sender: InvocationContext, settings: Settings, start: OwnStart): InvocationContext {
  if (start.follows) return { ...start.follows.context, invocationId: sender.invocationId };
  return start.answers && !start.parent ? contextOfResume(sender, settings, start) : sender;
}
