import type * as strands from '@strands-agents/sdk';
import type { HookRef } from 'hookbus';

type Refusal = strands.Message | strands.ToolResultBlock;

const authors = new WeakMap<Refusal, HookRef>();

/** The hook behind a cancelled result's `lastMessage`, or behind a refused tool call's result. */
export function cancelledBy(refusal: Refusal): HookRef | undefined {
  return authors.get(refusal);
}

export function signRefusal<T extends Refusal>(refusal: T, by: HookRef | undefined): T {
  if (by) authors.set(refusal, by);
  return refusal;
}
