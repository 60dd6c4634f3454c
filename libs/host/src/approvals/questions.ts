import { createHash, randomUUID } from 'node:crypto';
import type { Interrupt, ToolUse } from 'hookbus';
import { type HookCall, type HookSpec, isYes } from 'hookbus/internal/contract';
import { type Answer, EVENTS_BY_NAME, type InterruptRequest } from 'hookbus/internal/events';
import { encodeJson, type Fields } from 'hookbus/internal/values';
import { IDENTITY_ATTRIBUTE } from './caller.js';

/** How a question is tied to what it asked about, and how its answer gets back to the hook. */

export function digestOf(value: unknown): string {
  return createHash('sha256').update(encodeJson(value)).digest('base64url');
}

/** What a question was about: the hook that asked, and exactly what it saw. */
function fingerprintOf({ service, name, event }: HookSpec, { fields }: HookCall): string {
  return digestOf([service, name, fields[EVENTS_BY_NAME[event].approves as string]]);
}

/** `requested` is the call as the event began with it. */
export function toInterrupt(spec: HookSpec, call: HookCall, request: InterruptRequest, requested: unknown): Interrupt {
  const toolUse = call.fields.toolUse as ToolUse | undefined;
  const { expiresInMs, ...question } = request;
  return {
    id: randomUUID(),
    ...question,
    ...(expiresInMs !== undefined && { expiresAt: Date.now() + Math.ceil(expiresInMs) }),
    service: spec.service,
    hook: spec.name,
    ...(toolUse && { toolUseId: toolUse.toolUseId }),
    ...(toolUse !== requested && { toolUse }),
    fingerprint: fingerprintOf(spec, call),
  };
}

/** The call, with the answers that hold for it and who gave each. Its context stays the caller's. */
export function withAnswers(spec: HookSpec, call: HookCall, answers: readonly Answer[]): HookCall {
  if (answers.length === 0) return call;
  const fingerprint = fingerprintOf(spec, call);
  const own = answers.filter((answer) => answer.fingerprint === fingerprint);
  if (own.length === 0) return call;
  // A local service and one on the bus may have the same name. The last answer counts, and a yes must not hide a no.
  own.sort((a, b) => Number(isYes(b.value)) - Number(isYes(a.value)));
  return {
    ...call,
    answers: Object.fromEntries(own.map(({ name, value }) => [name, value])),
    answeredBy: Object.fromEntries(own.map((answer) => [answer.name, approverOf(answer)])),
  };
}

/** Only a proved identity becomes the identity attribute. One that was merely passed as an attribute is left out. */
function approverOf({ attributes: { [IDENTITY_ATTRIBUTE]: _claimed, ...attributes }, identity, hook }: Answer): Fields {
  // The agent service of 0.1.0 stored the owner as an answer's identity, and the approver in this attribute.
  const proved = hook === undefined ? (attributes['hookbus.approver'] ?? identity) : identity;
  return proved === undefined ? attributes : { ...attributes, [IDENTITY_ATTRIBUTE]: proved };
}
