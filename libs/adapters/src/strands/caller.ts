import type * as strands from '@strands-agents/sdk';
import type { Invocation } from 'hookbus/host';
import { type CallerOptions, idSchema, MAX_ATTRIBUTE_BYTES, readInvocationState } from 'hookbus/internal/engine';
import type { Caller as CheckedCaller } from 'hookbus/internal/events';
import { checkSetup } from 'hookbus/internal/setup';
import { anyObject, copy, type Fields, sizeOf } from 'hookbus/internal/values';
import { z } from 'zod';

/** What is passed as `invocationState.hookbus`. With a prompt it describes the caller, and with answers the approver. */
export type Caller = CallerOptions;

// Strict, because with "attributes" misspelt the guards would not know who is calling.
const callerSchema = z.strictObject({
  attributes: anyObject.refine((given) => sizeOf(given) <= MAX_ATTRIBUTE_BYTES, 'expected at most 64 KiB').optional(),
  identity: idSchema,
  invocationState: z.unknown().optional(),
});

export type Sender = CheckedCaller & { readonly invocationState?: Fields | undefined };

export function readCaller({ hookbus = {} }: strands.InvocationState): Sender {
  checkSetup('invocationState.hookbus', callerSchema, hookbus);
  const { attributes = {}, identity, invocationState } = hookbus as Caller;
  return {
    attributes: copy(attributes),
    ...(identity && { identity }),
    invocationState: readInvocationState(invocationState),
  };
}

/**
 * The state for a tool. Its `hookbus` is the caller's even in a resumed run, and has the `invocationState` as the hooks
 * left it. An agent that is used as a tool takes its own caller from there. It is a view and not a copy, since tools and
 * hooks share the rest by writing to it.
 */
export function stateForTool(
  state: strands.InvocationState,
  invocation: Invocation,
  resumed: boolean,
): strands.InvocationState {
  const { context, invocationState } = invocation;
  const hasState = Object.keys(invocationState).length > 0;
  if (!resumed && !hasState) return state;
  const hookbus = {
    ...copy({ attributes: context.attributes, identity: context.identity }),
    ...(hasState && { invocationState }),
  };
  return new Proxy(state, { get: (target, key) => (key === 'hookbus' ? hookbus : Reflect.get(target, key)) });
}
