import type { HistoryStatus, RunFilter, RunHop, RunRecord, RunStep, UsageRow } from 'hookbus/bus';
import { paint, plural, type Style, safeLine, table } from 'hookbus/internal/terminal';

/** What `hookbus decisions` and `hookbus usage` print. */

const STYLES = new Map<string, Style>([
  ['ok', 'green'],
  ['skipped', 'dim'],
  ['pending', 'dim'],
  ['changed', 'yellow'],
  ['paused', 'magenta'],
  ['interrupted', 'magenta'],
]);

/** Not a formatter of its own: making one loads locale data, which would slow the start of every command. */
const figure = (count: number) => Math.round(count).toLocaleString('en');

export function formatTime(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+/, '');
}

/** Users' text, in quotes unless it is plain, so that it can't pass for another column or attribute. */
export function word(text: string): string {
  return /^[\p{L}\p{N}_@.:/+-]+$/u.test(text) ? text : JSON.stringify(text);
}

export function formatAttributes(values: Readonly<Record<string, string | number | boolean>> = {}): string {
  return Object.entries(values)
    .map(([name, value]) => `${word(name)}=${word(String(value))}`)
    .join(' ');
}

function painted(outcome: string, text = outcome): string {
  return paint(STYLES.get(outcome) ?? 'red', safeLine(text));
}

function headline(run: RunRecord): string {
  const { startedAt, outcome, agent, sessionId, attributes, invocationId, error } = run;
  const rest = [
    agent,
    word(sessionId),
    formatAttributes(attributes),
    word(invocationId),
    error && word(error.code ?? error.name),
  ];
  return `${formatTime(startedAt)}  ${painted(outcome, outcome.padEnd(7))}  ${safeLine(rest.filter(Boolean).join('  '))}`;
}

function eventOf({ event, tool }: RunStep): string {
  return safeLine(tool === undefined ? event : `${event}(${word(tool)})`);
}

function hopCells(hop: RunHop): string[] {
  const { service, name, version, release, outcome, code, changed, shadow, candidate, reason, evidence } = hop;
  const build = version ?? release;
  const verdict = [
    outcome,
    code,
    outcome === 'changed' && changed.join(','),
    candidate ? '(candidate)' : shadow && '(shadow)',
  ];
  const why = [reason !== undefined && JSON.stringify(reason), formatAttributes(evidence)];
  return [
    safeLine(`${service}/${name}${build ? `@${build}` : ''}`),
    painted(outcome, verdict.filter(Boolean).join(' ')),
    safeLine(why.filter(Boolean).join(' ')),
  ];
}

function indented(rows: readonly string[][]): string[] {
  return table(rows).map((line) => `  ${line}`);
}

/** A run, with the hooks that refused, asked or failed. */
export function formatRun(run: RunRecord): string[] {
  const isNotable = ({ outcome }: RunHop) => ['cancelled', 'interrupted', 'failed'].includes(outcome);
  const rows = run.steps.flatMap((step) => step.hops.filter(isNotable).map((hop) => [eventOf(step), ...hopCells(hop)]));
  return [headline(run), ...indented(rows)];
}

/** A run, with every hook and call. */
export function formatWholeRun(run: RunRecord): string[] {
  const { durationMs, hookMs, modelId, usage, identity, parentInvocationId, traceId, steps, omittedSteps } = run;
  const ms = (value: number) => `${value.toFixed(1)} ms`;
  const facts = Object.entries({
    took: `${ms(durationMs)}, with ${ms(hookMs)} in hooks`,
    model: modelId && `${word(modelId)}, ${usage.inputTokens} tokens in and ${usage.outputTokens} out`,
    identity: identity && word(identity),
    parent: parentInvocationId && word(parentInvocationId),
    trace: traceId,
    omitted: omittedSteps > 0 && plural(omittedSteps, 'step'),
  }).flatMap(([label, text]) => (text ? [[label, safeLine(text)]] : []));
  const rows = steps.flatMap((step) => {
    const { work, tool, hops } = step;
    const call = tool === undefined ? 'the model' : safeLine(`the tool ${word(tool)}`);
    return [
      ...(work ? [[ms(work.startMs), ms(work.durationMs), call, '', painted(work.outcome), '']] : []),
      ...hops.map((hop) => [ms(hop.startMs), ms(hop.durationMs), eventOf(step), ...hopCells(hop)]),
    ];
  });
  return [
    headline(run),
    ...indented(facts),
    '',
    ...indented([['AT', 'TOOK', 'STEP', 'HOOK', 'OUTCOME', 'WHY'], ...rows]),
  ];
}

export function formatUsage(rows: readonly UsageRow[], by: string | undefined): string[] {
  const hasBuckets = rows[0]?.bucket !== undefined;
  const labels = [...(hasBuckets ? ['FROM'] : []), ...(by === undefined ? [] : [safeLine(by.toUpperCase())])];
  return table([
    [...labels, 'RUNS', 'FAILED', 'REFUSALS', 'INPUT', 'OUTPUT', 'CACHE READ', 'CACHE WRITE', 'HOOK MS'],
    ...rows.map((row) => [
      ...(row.bucket === undefined ? [] : [formatTime(row.bucket)]),
      ...(by === undefined ? [] : [row.group === undefined ? '(none)' : safeLine(word(row.group))]),
      ...[
        row.runs,
        row.failed,
        row.refusals,
        row.inputTokens,
        row.outputTokens,
        row.cacheReadInputTokens,
        row.cacheWriteInputTokens,
        row.hookMs,
      ].map(figure),
    ]),
  ]);
}

export function explainEmptyHistory(status: HistoryStatus | undefined, { attributes = {} }: RunFilter): string {
  if (!status) return 'Nothing has been recorded here. Run a worker whose file exports new DecisionLog().';
  const unknown = Object.keys(attributes).find((name) => !status.attributes.includes(name));
  const hint = unknown === undefined ? '' : ` Check that the DecisionLog's attributes name ${JSON.stringify(unknown)}.`;
  return `No run fits, of ${status.runs}.${hint}`;
}
