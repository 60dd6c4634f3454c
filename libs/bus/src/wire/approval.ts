import type { HookCall } from 'hookbus/internal/contract';
import { anyObject, assertFits, decodeJson, encodeJson } from 'hookbus/internal/values';
import { z } from 'zod';
import { contextSchema } from './context.js';

/** What goes with a call after a pause, as `Call.approval_json`: its answers, and a context that is not the lease's. */

const approvalSchema = z.object({
  answers: anyObject,
  answeredBy: z.record(z.string(), anyObject),
  context: contextSchema.optional(),
});

export function encodeApproval({ answers, answeredBy = {}, context, contextChanged }: HookCall): string {
  if (!answers && !contextChanged) return '';
  // Agents are upgraded first, and a worker of 0.1.0 puts these two into the context: it expects whoever answered there.
  const approver = Object.values(answeredBy).at(-1);
  const { attributes, identity } = approver
    ? { attributes: approver, identity: approver['hookbus.identity'] }
    : context;
  return encodeJson({ answers: answers ?? {}, answeredBy, attributes, identity, context: contextChanged && context });
}

/** Throws `InvalidValue`. */
export function decodeApproval(json: string): Partial<Pick<HookCall, 'answers' | 'answeredBy' | 'context'>> {
  const approval = decodeJson(json);
  assertFits(approvalSchema, approval);
  const { answers, answeredBy, context } = approval;
  return { ...(Object.keys(answers).length > 0 && { answers, answeredBy }), ...(context && { context }) };
}
