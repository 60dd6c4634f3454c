import { Link } from 'wouter';
import { addressOf } from '../base/address.js';
import { counted, formatCompact, formatMs } from '../base/format.js';
import { Badge } from '../parts/badge.js';
import { type Hook, idleness } from './model.js';

const TONES = { callback: 'info', guard: 'accent', observer: 'plain' };

export function HookCard({ hook, isSelected }: { hook: Hook; isSelected: boolean }) {
  const { service, name, kind, replicas } = hook;
  const idle = idleness(hook);
  const isDown = replicas === 0 && idle !== 'disabled';
  const marks = (
    <>
      {idle && <Badge tone={idle === 'candidate' ? 'info' : 'warn'}>{idle}</Badge>}
      {isDown && <Badge tone="bad">no replica</Badge>}
    </>
  );
  return (
    <Link
      className="hook"
      href={addressOf('/chains', { service })}
      aria-current={isSelected || undefined}
      data-tone={isDown ? 'bad' : TONES[kind]}
      data-idle={idle}
    >
      {kind === 'observer' ? (
        <span className="row">
          <span title={name}>
            {service} <span className="muted">observes</span>
          </span>
          {marks}
        </span>
      ) : (
        <>
          <span className="row spread">
            <span className="muted">
              {service}
              {replicas > 1 && ` ×${replicas}`}
            </span>
            <span className="kind">{kind}</span>
          </span>
          <span className="row">
            <strong>{name}</strong>
            {marks}
          </span>
          <HookFigures hook={hook} />
        </>
      )}
    </Link>
  );
}

/** Since the running replicas started. */
export function HookFigures({ hook: { stats } }: { hook: Hook }) {
  const { runs, refusals, failures, totalMs } = stats;
  return (
    <span className="row muted small">
      <span>{runs === 0 ? 'not called yet' : `${counted(runs, 'call')} · ${formatMs(totalMs / runs)}`}</span>
      {refusals > 0 && (
        <span className="toned" data-tone="warn">
          {formatCompact(refusals)} refused
        </span>
      )}
      {failures > 0 && (
        <span className="toned" data-tone="bad">
          {formatCompact(failures)} failed
        </span>
      )}
    </span>
  );
}
