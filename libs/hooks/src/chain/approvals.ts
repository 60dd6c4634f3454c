import { createHash, randomUUID } from 'node:crypto';
import { encodeJson } from '../data/json-text.js';
import type { Fields } from '../data/value.js';
import type { ToolUse } from '../events/messages.js';
import type { Answer, Interrupt, InterruptRequest } from '../events/results.js';
import { EVENTS_BY_NAME } from '../events/table.js';
import type { HookCall } from '../hook.js';
import type { HookSpec } from '../registry/spec.js';

/** What a question was about: the hook that asked, and exactly what it saw. */
function fingerprintOf({ service, name, event }: HookSpec, { fields }: HookCall): string {
  const subject = fields[EVENTS_BY_NAME[event].approves as string];
  return createHash('sha256')
    .update(encodeJson([service, name, subject]))
    .digest('base64url');
}

export function toInterrupt(spec: HookSpec, call: HookCall, request: InterruptRequest): Interrupt {
  const toolUse = call.fields.toolUse as ToolUse | undefined;
  const { expiresInMs, ...question } = request;
  return {
    id: randomUUID(),
    ...question,
    ...(expiresInMs !== undefined && { expiresAt: Date.now() + Math.ceil(expiresInMs) }),
    service: spec.service,
    hook: spec.name,
    ...(toolUse && { toolUseId: toolUse.toolUseId }),
    fingerprint: fingerprintOf(spec, call),
  };
}

/** The call, with the answers that hold for it and who gave each. Its context stays the caller's. */
export function withAnswers(spec: HookSpec, call: HookCall, answers: readonly Answer[]): HookCall {
  if (answers.length === 0 || !EVENTS_BY_NAME[spec.event].approves) return call;
  const fingerprint = fingerprintOf(spec, call);
  const own = answers.filter((answer) => answer.fingerprint === fingerprint);
  if (own.length === 0) return call;
  return {
    ...call,
    answers: Object.fromEntries(own.map(({ name, value }) => [name, value])),
    answeredBy: Object.fromEntries(own.map((answer) => [answer.name, approverOf(answer)])),
  };
}

function approverOf({ attributes, identity }: Answer): Fields {
  return identity === undefined ? attributes : { ...attributes, 'hookbus.identity': identity };
}
