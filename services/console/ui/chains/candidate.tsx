import { Link } from 'wouter';
import { counted, formatCount, formatMs } from '../base/format.js';
import { runAddress } from '../runs/run-address.js';
import type { Summary } from './model.js';

const FIGURES: Record<string, (summary: Summary) => string> = {
  Calls: ({ calls }) => formatCount(calls),
  Refused: ({ refusals }) => formatCount(refusals),
  Changed: ({ changes }) => formatCount(changes),
  Failed: ({ failures }) => formatCount(failures),
  p95: ({ p95Ms }) => formatMs(p95Ms),
};

/** What each of a candidate's hooks made of the latest runs, beside the live hook of its name. */
export function Candidate({ summaries, runs }: { summaries: readonly Summary[]; runs: number }) {
  const onTrial = summaries.filter(({ candidate }) => candidate);
  if (onTrial.length === 0) {
    return (
      <p className="muted">It has no verdicts yet. They appear once a DecisionLog has recorded a run that it saw.</p>
    );
  }
  return (
    <ul>
      {onTrial.map((candidate) => {
        const live = summaries.find((other) => other.name === candidate.name && !other.candidate);
        return (
          <li key={candidate.name} className="stack tight">
            <table aria-label={`${candidate.name}, live and candidate`}>
              <thead>
                <tr>
                  <th scope="col">
                    <strong>{candidate.name}</strong>
                  </th>
                  <th scope="col" className="number">
                    Live
                  </th>
                  <th scope="col" className="number">
                    Candidate
                  </th>
                </tr>
              </thead>
              <tbody>
                {Object.entries(FIGURES).map(([label, figure]) => (
                  <tr key={label}>
                    <th scope="row">{label}</th>
                    <td className="number">{live ? figure(live) : '–'}</td>
                    <td className="number">{figure(candidate)}</td>
                  </tr>
                ))}
              </tbody>
            </table>
            {candidate.versusLive && <Differences {...candidate.versusLive} runs={runs} />}
          </li>
        );
      })}
    </ul>
  );
}

function Differences(props: NonNullable<Summary['versusLive']> & { runs: number }) {
  const { same, onlyCandidateRefused, onlyLiveRefused, examples, runs } = props;
  return (
    <>
      <p className="small">
        In the last {counted(runs, 'run')} they agreed on {counted(same, 'event')}. Only the candidate refused{' '}
        <strong>{onlyCandidateRefused}</strong>, and only the live service <strong>{onlyLiveRefused}</strong>.
      </p>
      {examples.length > 0 && (
        <p className="row small">
          Where they differ:
          {examples.slice(0, 5).map((id) => (
            <Link key={id} href={runAddress(id)}>
              <code>{id.slice(0, 8)}</code>
            </Link>
          ))}
        </p>
      )}
    </>
  );
}
