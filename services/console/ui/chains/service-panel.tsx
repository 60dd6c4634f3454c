import { useEffect, useRef } from 'react';
import { Link } from 'wouter';
import { addressOf } from '../base/address.js';
import { useApi } from '../base/api.js';
import { formatMs } from '../base/format.js';
import { Badge } from '../parts/badge.js';
import { Loaded } from '../parts/states.js';
import { Candidate } from './candidate.js';
import { HookFigures } from './hook-card.js';
import { type Hook, hooksOf, type Listing, type Summary } from './model.js';
import { Orders } from './orders.js';
import { Releases } from './releases.js';

export function ServicePanel({ listing, name }: { listing: Listing; name: string }) {
  const live = listing.services.find((service) => service.name === name && !service.candidate);
  const hasCandidate = listing.services.some((service) => service.name === name && service.candidate);
  const recent = useApi('hooks', {}, 10_000);
  const summaries = recent.data?.hooks.filter(({ service }) => service === name) ?? [];
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);

  return (
    <section className="card padded stack panel" aria-label={`The service ${name}`}>
      <div className="row spread">
        <h2 ref={heading} tabIndex={-1}>
          {name}
        </h2>
        <span className="row small">
          <Link href={addressOf('/runs', { service: name })}>Its runs</Link>
          <Link href="/chains">All services</Link>
        </span>
      </div>
      {live?.release && <Orders service={live} />}
      {hasCandidate && (
        <section className="stack tight">
          <h3>Candidate beside live</h3>
          <Loaded query={recent}>{({ runs }) => <Candidate summaries={summaries} runs={runs} />}</Loaded>
        </section>
      )}
      {live && (
        <>
          <section className="stack tight">
            <h3>Releases</h3>
            <Releases service={live} />
          </section>
          <section className="stack tight">
            <h3>Hooks</h3>
            <ul>
              {hooksOf(listing, live).map((hook) => (
                <li key={hook.name} className="stack tight" aria-label={hook.name}>
                  <HookFacts hook={hook} summary={summaries.find((it) => it.name === hook.name && !it.candidate)} />
                  <Orders service={live} hook={hook.name} />
                </li>
              ))}
            </ul>
          </section>
        </>
      )}
    </section>
  );
}

function HookFacts({ hook, summary }: { hook: Hook; summary: Summary | undefined }) {
  const { name, kind, tools, agents, shadow, onFailure } = hook;
  return (
    <div>
      <div className="row">
        <strong>{name}</strong>
        <Badge>{kind}</Badge>
        {shadow && <Badge tone="warn">shadow by its code</Badge>}
        {onFailure === 'continue' && kind !== 'observer' && <Badge>fails open</Badge>}
      </div>
      {tools && <p className="muted small">Tools: {tools.join(', ')}</p>}
      {agents && <p className="muted small">Agents: {agents.join(', ')}</p>}
      <HookFigures hook={hook} />
      {summary && (
        <p className="muted small">
          Round trip: median {formatMs(summary.p50Ms)}, p95 {formatMs(summary.p95Ms)}
        </p>
      )}
    </div>
  );
}
