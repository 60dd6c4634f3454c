import type { InvocationContext, Pending } from 'hookbus';
import type { Caller } from 'hookbus/internal/events';
import { type Fields, isPlainObject } from 'hookbus/internal/values';

/** The attribute that holds a proved identity, for the guards that count or judge by attributes. */
export const IDENTITY_ATTRIBUTE = 'hookbus.identity';

/** The guard of `ToolPolicy`. In 0.1.0 its questions held the caller's attributes, and nothing else did. */
const POLICY_GUARD = 'judge-tool-call';

export function callerIn({ attributes, identity }: InvocationContext): Caller {
  return { attributes, ...(identity && { identity }) };
}

/**
 * The context of the run that goes on from a pause. It takes nothing from whoever answers. `owner` is the identity
 * that a store has proved to own the conversation, which stands in where the pause itself names no caller.
 */
export function resumedContext(
  { agent, sessionId, invocationId }: InvocationContext,
  pending: Pending | undefined,
  owner?: string,
): InvocationContext {
  const invocation = { agent, sessionId, invocationId };
  if (pending?.caller) return { ...invocation, ...pending.caller };
  const known = owner === undefined ? invocation : { ...invocation, identity: owner };
  const attributes = pending && attributesInOldQuestions(pending);
  if (attributes) return { ...known, attributes };
  return { ...known, attributes: owner === undefined ? {} : { [IDENTITY_ATTRIBUTE]: owner }, callerUnknown: true };
}

/** Other hooks' questions aren't trusted, as the model may have written their `reason`. */
function attributesInOldQuestions({ interrupts, refusals }: Pending): Fields | undefined {
  // Every pause since 0.1.0 has a list of refusals.
  if (refusals) return undefined;
  return interrupts
    .map(({ hook, reason }) => hook === POLICY_GUARD && isPlainObject(reason) && reason.caller)
    .find(isPlainObject);
}
