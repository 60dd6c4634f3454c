import { anyObject, assertFits, decodeJson, encodeJson, type HookCall } from 'hookbus/host';
import { z } from 'zod';

/** The answers that go with a call after a pause, as `Call.approval_json`. */

const approvalSchema = z.object({ answers: anyObject, answeredBy: z.record(z.string(), anyObject) });

export function encodeApproval({ answers, answeredBy = {} }: HookCall): string {
  if (!answers) return '';
  // Agents are upgraded first, and a worker of 0.1.0 looks here for whoever answered.
  const attributes = Object.values(answeredBy).at(-1);
  return encodeJson({ answers, answeredBy, attributes, identity: attributes?.['hookbus.identity'] });
}

/** Throws `InvalidValue`. */
export function decodeApproval(json: string): Pick<HookCall, 'answers' | 'answeredBy'> {
  const approval = decodeJson(json);
  assertFits(approvalSchema, approval);
  return { answers: approval.answers, answeredBy: approval.answeredBy };
}
