import { Link } from 'wouter';
import type { Question } from '../../src/contract.js';
import { addressOf } from '../base/address.js';
import { call, type Reply, useApi } from '../base/api.js';
import { counted, formatTime } from '../base/format.js';
import { useRight } from '../base/status.js';
import { useConfirm } from '../parts/confirm.js';
import { Facts } from '../parts/facts.js';
import { Pairs, Text } from '../parts/text.js';
import { Calls, Reason } from './calls.js';
import { TimeLeft } from './time-left.js';

export function QuestionCard({ question, isLinked }: { question: Question; isLinked: boolean }) {
  const { address, sessionId, id, name, calls, caller, askedBy, askedAt, expiresAt, subAgent, reasonJson } = question;
  const confirm = useConfirm();
  const mayView = useRight('view');
  const tools = calls.map((toolUse) => toolUse.name).join(', ') || name;

  const answer = (approve: boolean, verb: string) =>
    confirm({
      question: `${verb} ${tools}${caller === undefined ? '' : ` for ${caller}`}?`,
      effect: (
        <>
          <Calls calls={calls} />
          <p>The run goes on at once, and the hook that asked gets your {approve ? 'yes' : 'no'}.</p>
        </>
      ),
      verb,
      tone: approve ? 'good' : 'bad',
      run: async () => describe(approve, await call('answer', { address, sessionId, id, approve })),
    });

  const session = <Text>{sessionId}</Text>;
  return (
    <article className="card padded stack question" aria-current={isLinked || undefined}>
      <div>
        <div className="row spread">
          <h2>
            <Text>{tools}</Text>
          </h2>
          <TimeLeft expiresAt={expiresAt} />
        </div>
        <Reason reasonJson={reasonJson} calls={calls} />
      </div>
      <Calls calls={calls} />
      <Facts
        facts={{
          Caller: (
            <>
              {caller === undefined ? <span className="muted">not signed in</span> : <Text>{caller}</Text>}
              {mayView && <CallerAttributes sessionId={sessionId} />}
            </>
          ),
          'Asked by': <Text>{`${askedBy} (${name})`}</Text>,
          'Sub-agent': subAgent && <Text>{subAgent}</Text>,
          'Waiting since': formatTime(askedAt),
          Session: mayView ? <Link href={addressOf('/runs', { session: sessionId })}>{session}</Link> : session,
        }}
      />
      <footer className="row">
        <button type="button" data-tone="good" onClick={() => answer(true, 'Approve')}>
          Approve
        </button>
        <button type="button" onClick={() => answer(false, 'Decline')}>
          Decline
        </button>
      </footer>
    </article>
  );
}

/** An agent service doesn't tell an approver these, but the history may have them. */
function CallerAttributes({ sessionId }: { sessionId: string }) {
  const runs = useApi('runs', { sessionId, outcome: 'paused' }, 15_000).data?.runs ?? [];
  // Two agents may use one session id, and then there is no telling whose run this is.
  const isClear = new Set(runs.filter((run) => !run.parentInvocationId).map(({ agent }) => agent)).size === 1;
  return isClear && runs[0] && <Pairs values={runs[0].attributes} />;
}

/** The hook has the last word, so this doesn't claim that the call ran. */
function describe(approve: boolean, { stopReason, questionsLeft, refusedBy }: Reply<'answer'>): string {
  const but = refusedBy?.length ? `, but ${refusedBy.join(', ')} then refused a call` : '';
  const sent = approve ? `Your approval was sent${but}.` : 'You declined.';
  if (questionsLeft > 0) return `${sent} The run now waits on ${counted(questionsLeft, 'question')}.`;
  if (stopReason === 'cancelled') return `${sent} The run was cancelled.`;
  const unknown = approve && refusedBy === null ? " The agent doesn't tell approvers whether the call ran." : '';
  return `${sent} The run has finished.${unknown}`;
}
