import { useEffect } from 'react';
import { Link } from 'wouter';
import type { Reply } from '../base/api.js';
import { formatCount, formatMs, formatTime } from '../base/format.js';
import { Badge } from '../parts/badge.js';
import { Table } from '../parts/table.js';
import { Pairs, Text } from '../parts/text.js';
import { RUN_TONES } from './outcomes.js';
import { runAddress } from './run-address.js';

type Line = Reply<'runs'>['runs'][number];

export function RunTable({ runs, onHold }: { runs: readonly Line[]; onHold: (isHeld: boolean) => void }) {
  useEffect(() => () => onHold(false), [onHold]);
  return (
    <div
      onPointerEnter={() => onHold(true)}
      onPointerLeave={() => onHold(false)}
      onFocus={() => onHold(true)}
      onBlur={() => onHold(false)}
    >
      <Table
        label="Runs"
        rows={runs}
        keyOf={({ invocationId }) => invocationId}
        columns={[
          {
            title: 'Started',
            style: 'nowrap',
            cell: (run) => <Link href={runAddress(run.invocationId)}>{formatTime(run.startedAt)}</Link>,
          },
          { title: 'Outcome', cell: ({ outcome }) => <Badge tone={RUN_TONES[outcome]}>{outcome}</Badge> },
          { title: 'Agent', cell: ({ agent }) => agent },
          { title: 'Caller', style: 'wide', cell: callerOf },
          { title: 'Why', style: 'wide', cell: whyOf },
          {
            title: 'Tokens',
            style: 'number',
            cell: ({ usage }) => formatCount(usage.inputTokens + usage.outputTokens),
          },
          { title: 'In hooks', style: 'number', cell: ({ hookMs }) => formatMs(hookMs) },
          { title: 'Took', style: 'number', cell: ({ durationMs }) => formatMs(durationMs) },
        ]}
      />
    </div>
  );
}

function callerOf({ identity, attributes }: Line) {
  const values = { ...attributes, ...(identity !== undefined && { 'signed in as': identity }) };
  return Object.keys(values).length > 0 && <Pairs values={values} />;
}

function whyOf({ outcome, cause, error }: Line) {
  if (!cause) return error && <Text>{`${error.name} ${error.code ?? ''}`}</Text>;
  return (
    <span className="clamped">
      <span className="muted">{cause.hook}</span>{' '}
      {cause.reason && <Text>{outcome === 'paused' ? `asked "${cause.reason}"` : cause.reason}</Text>}
    </span>
  );
}
