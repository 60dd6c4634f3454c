import type { AfterInvocationEvent, ObservedEvent, Trail } from 'hookbus';
import type { RunOutcome, RunRecord } from 'hookbus/bus';
import { asLabel, namedAttributes } from 'hookbus/internal/contract';

type Ending = ObservedEvent<typeof AfterInvocationEvent>;

/** Names what it keeps, so that a field that the event gains later isn't stored by accident. */
export function toRecord(event: Ending, attributeNames: readonly string[]): RunRecord {
  const { context, result, error, traceId, durationMs = 0 } = event;
  const trail = (event.trail as Trail | undefined) ?? standInTrail(event);
  const parent = context.ancestors?.at(-1);
  return {
    invocationId: asLabel(context.invocationId),
    agent: context.agent,
    sessionId: asLabel(context.sessionId),
    ...(context.identity !== undefined && { identity: asLabel(context.identity) }),
    ...(parent && { parentInvocationId: asLabel(parent.invocationId) }),
    ...(traceId && { traceId }),
    attributes: namedAttributes(context.attributes, attributeNames),
    durationMs: Math.round(durationMs * 100) / 100,
    outcome: outcomeOf(event, trail),
    ...(result && { stopReason: asLabel(result.stopReason) }),
    ...(error && { error: { name: asLabel(error.name), ...(error.code && { code: asLabel(error.code) }) } }),
    ...trail,
  };
}

function outcomeOf({ outcome }: Ending, { refusals }: Trail): RunOutcome {
  if (outcome === 'error' || outcome === 'hook_failed') return 'failed';
  if (outcome === 'interrupted') return 'paused';
  return refusals > 0 ? 'refused' : 'ok';
}

/** During an upgrade, an agent of 0.2.0 tells only how its run ended. */
function standInTrail({ timestamp, durationMs = 0, outcome, result, sequence }: Ending): Trail {
  return {
    startedAt: Math.round(timestamp - durationMs),
    usage: { inputTokens: 0, outputTokens: 0, ...result?.usage },
    refusals: outcome === 'cancelled' ? 1 : 0,
    hookMs: 0,
    steps: [],
    omittedSteps: sequence,
  };
}
