import type { ReactNode } from 'react';
import { formatMs } from '../base/format.js';
import { Badge, type Tone } from '../parts/badge.js';
import { Text } from '../parts/text.js';
import { type Hop, type Run, type Step, verdictOf } from './outcomes.js';

interface Span {
  readonly startMs: number;
  readonly durationMs: number;
}

/** Each event with its hops, and between them the model's and the tools' own work, on one scale. */
export function Waterfall({ run: { steps, durationMs } }: { run: Run }) {
  const ends = steps.flatMap((step) => [step, ...step.hops]).map((span) => span.startMs + span.durationMs);
  const totalMs = Math.max(durationMs, ...ends, 0.01);
  return (
    <div className="card">
      <table className="waterfall" aria-label="Waterfall">
        <thead>
          <tr>
            <th scope="col">Step</th>
            <th scope="col">
              <span className="axis">
                {[0, 0.5, 1].map((share) => (
                  <span key={share}>{formatMs(share * totalMs)}</span>
                ))}
              </span>
            </th>
            <th scope="col" className="number">
              Took
            </th>
          </tr>
        </thead>
        {steps.map((step, index) => (
          <StepRows key={index} step={step} totalMs={totalMs} />
        ))}
      </table>
    </div>
  );
}

function StepRows({ step, totalMs }: { step: Step; totalMs: number }) {
  const { event, tool, modelId, work, hops } = step;
  return (
    <>
      {work && (
        <tbody>
          <Row span={work} totalMs={totalMs} tone={work.outcome === 'ok' ? 'good' : 'plain'}>
            <Text>{event === 'AfterToolCall' ? `Tool ${tool}` : `Model ${modelId ?? ''}`}</Text>{' '}
            {work.outcome !== 'ok' && <Badge>{work.outcome.replace('_', ' ')}</Badge>}
          </Row>
        </tbody>
      )}
      {hops.length > 0 && (
        <tbody>
          <Row className="step" span={step} totalMs={totalMs} tone="plain">
            {event}{' '}
            {tool && (
              <span className="muted">
                <Text>{tool}</Text>
              </span>
            )}
          </Row>
          {hops.map((hop, index) => (
            <HopRow key={index} hop={hop} totalMs={totalMs} />
          ))}
        </tbody>
      )}
    </>
  );
}

function HopRow({ hop, totalMs }: { hop: Hop; totalMs: number }) {
  const { service, name, outcome, shadow, candidate } = hop;
  const verdict = verdictOf(hop);
  return (
    <Row className="hop" span={hop} totalMs={totalMs} tone={verdict?.tone ?? 'plain'} isShadow={shadow}>
      <span className="muted">{service}/</span>
      {name} {shadow && <Badge>{candidate ? 'candidate' : 'shadow'}</Badge>}{' '}
      {verdict && <Badge tone={verdict.tone}>{verdict.word}</Badge>}
      {(outcome === 'skipped' || outcome === 'pending') && <Badge>{outcome}</Badge>}
    </Row>
  );
}

interface RowProps {
  span: Span;
  totalMs: number;
  tone: Tone;
  isShadow?: boolean;
  className?: string;
  children: ReactNode;
}

function Row({ span: { startMs, durationMs }, totalMs, tone, isShadow, className, children }: RowProps) {
  const percent = (ms: number) => `${(100 * ms) / totalMs}%`;
  return (
    <tr className={className}>
      <th scope="row">{children}</th>
      <td>
        <div className="track" role="img" aria-label={`From ${formatMs(startMs)}`}>
          <span
            data-tone={tone}
            data-shadow={isShadow || undefined}
            style={{ left: percent(startMs), width: percent(durationMs) }}
          />
        </div>
      </td>
      <td className="number muted">{formatMs(durationMs)}</td>
    </tr>
  );
}
