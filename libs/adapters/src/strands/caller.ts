import type * as strands from '@strands-agents/sdk';
import type { InvocationContext } from 'hookbus';
import { type CallerOptions, idSchema, MAX_ATTRIBUTE_BYTES } from 'hookbus/internal/engine';
import type { Caller as CheckedCaller } from 'hookbus/internal/events';
import { checkSetup } from 'hookbus/internal/setup';
import { anyObject, copy, sizeOf } from 'hookbus/internal/values';
import { z } from 'zod';

/** What is passed as `invocationState.hookbus`. With a prompt it describes the caller, and with answers the approver. */
export type Caller = CallerOptions;

// Strict, because with "attributes" misspelt the guards would not know who is calling.
const callerSchema = z.strictObject({
  attributes: anyObject.refine((given) => sizeOf(given) <= MAX_ATTRIBUTE_BYTES, 'expected at most 64 KiB').optional(),
  identity: idSchema,
});

export function readCaller({ hookbus = {} }: strands.InvocationState): CheckedCaller {
  checkSetup('invocationState.hookbus', callerSchema, hookbus);
  const { attributes = {}, identity } = hookbus as Caller;
  return { attributes: copy(attributes), ...(identity && { identity }) };
}

/**
 * The state for the tools of a resumed run, in which `hookbus` is the caller's again. An agent that is used as a tool
 * takes its own caller from there. It is a view and not a copy, since tools and hooks share the rest by writing to it.
 */
export function asCallersState(state: strands.InvocationState, context: InvocationContext): strands.InvocationState {
  const hookbus = copy({ attributes: context.attributes, identity: context.identity });
  return new Proxy(state, { get: (target, key) => (key === 'hookbus' ? hookbus : Reflect.get(target, key)) });
}
