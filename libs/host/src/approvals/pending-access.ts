import type { Pending } from 'hookbus';
import { type Hook, invalidChange } from 'hookbus/internal/contract';

/** Whoever writes `pending` can answer any question and name any caller, so few hooks may. */

/** Whether a hook may store and restore pauses. `writers` are the services that the agent has named for that. */
export function keepsPauses({ spec, remote }: Hook, writers: readonly string[] = []): boolean {
  return spec.kind === 'callback' && spec.history && !spec.shadow && (!remote || writers.includes(spec.service));
}

function withoutAnswers({ delegation: _withTheirAnswers, ...pending }: Pending): Pending {
  return { ...pending, answers: [] };
}

/** Any other hook can't write `pending`, and reads it without the answers, which hold the approvers' attributes, and the sub-agents' pauses. */
export function limitPendingAccess(hook: Hook, writers?: readonly string[]): Hook {
  const { spec, remote } = hook;
  const getsPending = spec.history && (spec.event === 'BeforeInvocation' || spec.event === 'AfterInvocation');
  if (!getsPending || keepsPauses(hook, writers)) return hook;
  const run: Hook['run'] = async (call, halt) => {
    const pending = call.fields.pending as Pending | undefined;
    const seen = pending ? { ...call, fields: { ...call.fields, pending: withoutAnswers(pending) } } : call;
    const outcome = await hook.run(seen, halt);
    if (spec.shadow || !('changes' in outcome && 'pending' in outcome.changes)) return outcome;
    const problem =
      "pending may be written only by a callback in the agent's process, or by a service that the agent trusts with its " +
      `approvals. To trust this one, give the agent pendingWriters: ["${spec.service}"], or --pending-writer ${spec.service}`;
    return { replica: outcome.replica, failure: invalidChange(spec.event, problem) };
  };
  return { spec, remote, run };
}
