import { checkApprovals, checkCallers } from './approvals.js';
import { checkConversations } from './conversations.js';
import type { Evidence, Violation } from './evidence.js';
import { checkMessages, checkObservations } from './losses.js';
import { checkPairs } from './pairs.js';
import { checkReleases } from './releases.js';
import { checkSecret, checkStreamedText } from './replies.js';
import { checkSpread } from './spread.js';
import { checkToolCalls } from './tool-calls.js';

/** Judges a run. It runs none of the code that it judges. */
export function check(evidence: Evidence): Violation[] {
  const checks = [
    checkToolCalls,
    checkReleases,
    checkApprovals,
    checkCallers,
    checkSpread,
    checkPairs,
    checkSecret,
    checkStreamedText,
    checkMessages,
    checkObservations,
    checkConversations,
    checkLiveness,
  ];
  return checks.flatMap((violationsIn) => [...violationsIn(evidence)]);
}

function* checkLiveness({ receipts, stalls, crashed, failedCommands }: Evidence): Generator<Violation> {
  for (const { order, failure } of receipts)
    if (failure?.code === 'hung') yield { rule: 'hung', detail: `${order} was still running at its deadline` };
  for (const detail of stalls) yield { rule: 'hung', detail };
  for (const detail of failedCommands) yield { rule: 'command failed', detail };
  for (const name of crashed) yield { rule: 'crashed', detail: `${name} exited unasked, or with an error` };
}
