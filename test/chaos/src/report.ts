import { cpus, totalmem } from 'node:os';
import { check } from './check/check.js';
import { callsOf, type Evidence, groupBy } from './check/evidence.js';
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
  const answers = receipts.filter(({ resumed, failure }) => resumed && !failure);
  const pausedOn = new Map(receipts.filter(({ questions }) => questions).map(({ order, agent }) => [order, agent]));
  // Of a fault that came round more than once, the worst figure counts.
  const figures = [...groupBy(measured, ({ fault, what }) => `${fault} ${what}`).values()].map((same) => {
    const worst = { ...(same[0] as (typeof same)[number]), value: greatest(same.map(({ value }) => value)) };
    return { ...worst, met: isMet(worst) };
  });
  return {
    totals: {
      invocations: receipts.length,
      failed: receipts.filter(({ failure }) => failure).length,
      streamedReplies: receipts.filter(({ pieces }) => pieces.filter(Boolean).length > 1).length,
      toolRuns: entriesOf(entries, 'ran').length,
      refusedCalls: new Set(refusals.map(({ call }) => call)).size,
      approvedCalls: answers.flatMap((answer) => callsOf(answer, 'approved')).length,
      declinedCalls: answers.flatMap((answer) => callsOf(answer, 'declined')).length,
      resumedElsewhere: answers.filter(({ order, agent }) => pausedOn.get(order) !== agent).length,
      // The first release was current from the start.
      changesOfRelease: evidence.promotions.length - 1,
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
    ...figures.map((figure) => `${verdictOn(figure).padEnd(7)}${figure.fault.padEnd(18)}${renderFigure(figure)}`),
    '',
    `${totals.invocations} invocations, of which ${totals.failed} failed. ${totals.toolRuns} tool runs, ` +
      `${totals.refusedCalls} refused calls, ${totals.observations} observations, ${totals.conversations} conversations.`,
    `${totals.streamedReplies} replies reached their clients in several pieces.`,
    `A manager approved ${totals.approvedCalls} calls and declined ${totals.declinedCalls}. ` +
      `${totals.resumedElsewhere} pauses went on in another agent. The release changed ${totals.changesOfRelease} times.`,
    ...[...groupBy(violations, ({ rule }) => rule)].flatMap(([rule, all]) => [
      `VIOLATED ${all.length} times: ${rule}`,
      ...all.slice(0, EXAMPLES_PER_RULE).map(({ detail }) => `  ${detail}`),
    ]),
    ...(violations.length === 0 ? ['No violation.'] : []),
  ].join('\n');
}

function renderFigure({ what, value, unit, atMost }: Figure): string {
  const show = (amount: number) => `${Number(amount.toFixed(1))} ${unit}`.trim();
  const target = atMost === undefined ? '' : ` (at most ${show(atMost)})`;
  return `${what}: ${Number.isNaN(value) ? 'never seen' : show(value)}${target}`;
}

function verdictOn(figure: Figure): string {
  if (figure.atMost === undefined) return '';
  return isMet(figure) ? 'met' : 'MISSED';
}
