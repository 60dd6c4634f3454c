import { Link } from 'wouter';
import { addressOf } from '../base/address.js';
import { Badge } from '../parts/badge.js';
import { Pairs, Text } from '../parts/text.js';
import { type Hop, type Step, verdictOf } from './outcomes.js';

/** Who changed, refused, asked or failed, on what, and why. */
export function Findings({ steps }: { steps: readonly Step[] }) {
  const found = steps.flatMap((step) => step.hops.filter(verdictOf).map((hop) => ({ step, hop })));
  return (
    <section className="card padded stack" aria-label="What the hooks did">
      <h2>What the hooks did</h2>
      {found.length === 0 ? (
        <p className="muted">No hook changed, refused or asked anything.</p>
      ) : (
        <ol className="findings">
          {found.map(({ step, hop }, index) => (
            <Finding key={index} step={step} hop={hop} />
          ))}
        </ol>
      )}
    </section>
  );
}

function Finding({ step: { event, tool, hops }, hop }: { step: Step; hop: Hop }) {
  const { service, name, reason, code, changed, evidence, candidate, version, release, replica } = hop;
  const label = `${service}/${name}`;
  const verdict = verdictOf(hop);
  const fields = changed.filter((field) => field !== 'cancel');
  const isMoot =
    hop.outcome === 'interrupted' && hops.some(({ outcome, shadow }) => outcome === 'cancelled' && !shadow);
  const details = [
    tool ? `${event} of ${tool}` : event,
    fields.length > 0 && `wrote ${fields.join(', ')}`,
    isMoot && 'nobody was asked, as another hook refused',
    code,
    (version ?? release) && `${candidate ? 'candidate' : 'release'} ${version ?? release?.slice(0, 8)}`,
  ];
  return (
    <li>
      <Badge tone={verdict?.tone}>{verdict?.word}</Badge>
      <div>
        <p>
          {/* A hook in the agent's own process has no replica, and is in no chain of the bus. */}
          {replica ? <Link href={addressOf('/chains', { service })}>{label}</Link> : label}{' '}
          {reason && (
            <strong>
              <Text>{reason}</Text>
            </strong>
          )}
        </p>
        <p className="row muted small">
          <Text>{details.filter(Boolean).join(' · ')}</Text>
          {evidence && <Pairs values={evidence} />}
        </p>
      </div>
    </li>
  );
}
