import type { Group, Report, Timing } from 'hookbus/internal/replay';
import { DIFFERENCES, type Difference, UNKNOWNS, type Unknown } from 'hookbus/internal/replay/findings';
import { paint, plural, safeLine, table } from 'hookbus/internal/terminal';

const TITLES: Record<Difference, string> = {
  refused: 'Newly refused',
  allowed: 'Newly allowed',
  changed: 'Changed',
  asks: 'Newly asks a person',
  fails: 'Newly fails',
};

const EXPLANATIONS: Record<Unknown, string> = {
  withheld: 'with no content: a live hook stopped the reply, or a callback failed, paused or emptied the messages',
  needsHistory: 'without the history that a hook needs: record with --history',
  rewritten: 'already rewritten by the live version',
  answered: "after a person's answer, which is not recorded",
  liveFailed: 'with no live verdict to compare with: that hook failed',
};

export function formatReport(report: Report): string {
  const { differences, unknown, candidate, replaced } = report;
  const role = replaced.length > 0 ? `in place of the live ${replaced.join(', ')}` : 'as a new service';
  const counts: [string, number][] = [
    ['Same', report.same],
    ['Stopped by another service anyway', report.stillRefused],
    ['No hook applies', report.unmatched],
    ["Can't tell", UNKNOWNS.reduce((total, kind) => total + unknown[kind].count, 0)],
    ['Recorded twice', report.repeats],
  ];
  const sections = [
    [`Replayed ${plural(report.events, 'event')} through ${candidate.join(', ')}, ${safeLine(role)}.`],
    table([
      ...DIFFERENCES.map((kind) => [TITLES[kind], String(differences[kind].count)]),
      ...counts.filter(([, count]) => count > 0).map(([title, count]) => [title, String(count)]),
    ]),
    ...DIFFERENCES.map((kind) => differenceLines(kind, differences[kind])),
    unknownLines(unknown),
    timingLines(report.timing),
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

function differenceLines(kind: Difference, group: Group): string[] {
  if (group.count === 0) return [];
  const by = kind === 'allowed' ? 'stopped live by' : 'by';
  const hooks = Object.entries(group.byHook).map(([hook, count]) => `${count} ${by} ${safeLine(hook)}`);
  const heading = paint('bold', `${TITLES[kind]}: ${hooks.join(', ')}`);
  const rest = group.count - group.examples.length;
  return [heading, ...exampleLines(group), ...(rest > 0 ? [`  and ${rest} more; --examples shows them`] : [])];
}

function unknownLines(unknown: Report['unknown']): string[] {
  const lines = UNKNOWNS.filter((kind) => unknown[kind].count > 0).flatMap((kind) => {
    const { count, examples } = unknown[kind];
    const further = examples.length > 0 ? '. The candidate rewrites these further:' : '';
    return [`  ${count} ${EXPLANATIONS[kind]}${further}`, ...exampleLines(unknown[kind]).map((line) => `  ${line}`)];
  });
  return lines.length > 0 ? [paint('bold', "Can't tell"), ...lines] : [];
}

function exampleLines({ examples }: Group): string[] {
  return examples.flatMap(({ line, type, agent, subject, reason, caveat, diffs = [] }) => [
    `  line ${line}, ${type} of ${safeLine(agent)}: ${safeLine(subject)}`,
    ...[reason, caveat].flatMap((text) => (text ? `    ${safeLine(text)}` : [])),
    ...diffs.flatMap(({ path, before, after }) => [
      `    ${safeLine(path)}`,
      ...(before === undefined ? [] : [paint('red', `      - ${safeLine(before)}`)]),
      ...(after === undefined ? [] : [paint('green', `      + ${safeLine(after)}`)]),
    ]),
  ]);
}

function timingLines({ candidate, live }: Report['timing']): string[] {
  const row = (where: string, { hook, runs, medianMs, p99Ms, maxMs }: Timing) => [
    safeLine(hook),
    where,
    String(runs),
    ...[medianMs, p99Ms, maxMs].map((ms) => ms.toFixed(2)),
  ];
  const rows = [
    ...candidate.map((timing) => row('candidate', timing)),
    ...live.map((timing) => row('live, with the hop', timing)),
  ];
  return rows.length > 0 ? table([['HOOK', 'VERSION', 'RUNS', 'MEDIAN MS', 'P99 MS', 'MAX MS'], ...rows]) : [];
}
