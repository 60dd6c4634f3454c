import { cpus, totalmem } from 'node:os';
import { check } from './check/check.js';
import { type Evidence, groupBy } from './check/evidence.js';
import { type Figure, greatest, isMet } from './figure.js';
import { entriesOf } from './journal.js';
import type { Episode } from './run.js';

const EXAMPLES_PER_RULE = 5;

export function hardware(natsVersion: string): string {
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cpus().length} cores of ${cpus()[0]?.model}, ${memory}, Node ${process.version}, nats-server ${natsVersion}`;
}

export function summarize(evidence: Evidence, episodes: readonly Episode[]) {
  const { receipts, entries, conversations } = evidence;
  const refusals = entriesOf(entries, 'judged').filter(({ refused }) => refused);
  const measured = episodes.flatMap(({ fault, figures }) => figures.map((figure) => ({ fault, ...figure })));
  // Of a fault that came round more than once, the worst figure counts.
  const figures = [...groupBy(measured, ({ fault, what }) => `${fault} ${what}`).values()].map((same) => {
    const worst = { ...(same[0] as (typeof same)[number]), value: greatest(same.map(({ value }) => value)) };
    return { ...worst, met: isMet(worst) };
  });
  return {
    totals: {
      invocations: receipts.length,
      failed: receipts.filter(({ failure }) => failure).length,
      toolRuns: entriesOf(entries, 'ran').length,
      refusedCalls: new Set(refusals.map(({ call }) => call)).size,
      observations: new Set(entriesOf(entries, 'observed').map(({ eventId }) => eventId)).size,
      conversations: conversations.size,
    },
    episodes,
    figures,
    violations: check(evidence),
  };
}

export function renderEpisode({ fault, seconds, invocations, medianMs, slowestMs, failures }: Episode): string {
  const failed = Object.entries(failures).map(([code, count]) => `${count} ${code}`);
  const column = (value: number) => String(value).padStart(5);
  const load = `${column(invocations)} invocations, median ${column(medianMs)} ms, slowest ${column(slowestMs)} ms`;
  return `${fault.padEnd(18)}${seconds.toFixed(0).padStart(3)} s ${load}, failed: ${failed.join(', ') || 'none'}`;
}

export function renderSummary({ totals, figures, violations }: ReturnType<typeof summarize>): string {
  return [
    '',
    ...figures.map((figure) => `${figure.met ? 'met   ' : 'MISSED'} ${figure.fault.padEnd(14)}${renderFigure(figure)}`),
    '',
    `${totals.invocations} invocations, of which ${totals.failed} failed. ${totals.toolRuns} tool runs, ` +
      `${totals.refusedCalls} refused calls, ${totals.observations} observations, ${totals.conversations} conversations.`,
    ...[...groupBy(violations, ({ rule }) => rule)].flatMap(([rule, all]) => [
      `VIOLATED ${all.length} times: ${rule}`,
      ...all.slice(0, EXAMPLES_PER_RULE).map(({ detail }) => `  ${detail}`),
    ]),
    ...(violations.length === 0 ? ['No violation.'] : []),
  ].join('\n');
}

function renderFigure({ what, value, unit, atMost }: Figure): string {
  const show = (amount: number) => `${Number(amount.toFixed(1))} ${unit}`.trim();
  return `${what}: ${Number.isNaN(value) ? 'never seen' : show(value)} (at most ${show(atMost)})`;
}
