import { stripVTControlCharacters } from 'node:util';
import type { CollectedSpan } from 'hookbus/internal/local/spans';
import { paint, type Style, safeLine, table } from 'hookbus/internal/terminal';
import { isInvocation, spansBelow } from './span-tree.js';

const MIN_BAR_WIDTH = 10;

/** One line. All deliveries to an observer share a line, and so do the two ends of a hop. */
interface Row {
  readonly step: string;
  readonly hook: string;
  /** The process in which the work ran. Empty if it reached none. */
  readonly pid: string;
  readonly timed: readonly CollectedSpan[];
  readonly effect: string;
  readonly style: Style;
}

/** Draws each invocation's hooks, model calls and tools on the time line of the whole trace. */
export function drawWaterfall(unsorted: readonly CollectedSpan[], columns: number): string[] {
  const spans = unsorted.toSorted((a, b) => a.startMs - b.startMs);
  const invocations = spans.filter(isInvocation);
  if (invocations.length === 0) throw new Error('The agent exported no spans. Set HOOKBUS_DEBUG=1 to see its log.');
  const rows = invocations.flatMap((invocation) => rowsOf(invocation, spans));

  const timed = rows.flatMap((row) => row.timed);
  const start = Math.min(...timed.map(({ startMs }) => startMs));
  const total = Math.max(...timed.map(({ endMs }) => endMs)) - start;
  const draw = (width: number) =>
    table([
      ['STEP', 'SERVICE/HOOK', 'PID', '   MS', axis(total, width), 'EFFECT'].map((heading) => paint('dim', heading)),
      ...rows.map((row) => [
        row.step,
        safeLine(row.hook),
        row.pid,
        row.timed
          .reduce((sum, span) => sum + span.endMs - span.startMs, 0)
          .toFixed(1)
          .padStart(5),
        paint(row.style, bar(row.timed, { start, total, width })),
        paint(row.style, safeLine(row.effect)),
      ]),
    ]);
  const spare = columns - Math.max(...draw(MIN_BAR_WIDTH).map((line) => stripVTControlCharacters(line).length));
  const processes = new Set(spans.map(({ resource }) => resource['process.pid'])).size;
  return [
    ...draw(MIN_BAR_WIDTH + Math.max(spare, 0)),
    paint(
      'dim',
      `Drawn from ${spans.length} spans of ${processes} processes. The agent's built-in hooks are left out.`,
    ),
  ];
}

function rowsOf(invocation: CollectedSpan, spans: readonly CollectedSpan[]): Row[] {
  const all = spansBelow(invocation, spans);

  const rows = [{ ...agentRow(invocation), step: paint('bold', safeLine(invocation.name)) }];
  let lastFiring: string | undefined;
  for (const span of all) {
    const { attributes, kind, parentSpanId } = span;
    if (attributes['gen_ai.operation.name']) rows.push(agentRow(span));
    if (kind !== 'client' || !attributes['hookbus.hook'] || attributes['hookbus.kind'] === 'observer') continue;
    const step = parentSpanId === lastFiring ? '' : `  ${String(attributes['hookbus.event'])}`;
    const hook = attributes['hookbus.shadow'] ? `${span.name} (shadow)` : span.name;
    rows.push({ step, hook, pid: workerPidOf(span), timed: [span], ...effectOf(span) });
    lastFiring = parentSpanId;
  }

  const observed = all.filter(({ kind }) => kind === 'consumer');
  for (const latest of new Map(observed.map((span) => [span.name, span])).values()) {
    const timed = observed.filter(({ name }) => name === latest.name);
    rows.push({
      step: '  (from its queue)',
      hook: latest.name,
      pid: pidOf(latest),
      timed,
      effect: `saw ${timed.length} events`,
      style: 'dim',
    });
  }
  return rows;
}

function pidOf({ resource }: CollectedSpan): string {
  return String(resource['process.pid']);
}

/** A worker makes no span for the pieces of a stream, so this reads the replica's name: HOST-PID-SUFFIX. */
function workerPidOf({ attributes }: CollectedSpan): string {
  return /-(\d+)-\w+$/.exec(String(attributes['hookbus.replica']))?.[1] ?? '';
}

function agentRow(span: CollectedSpan): Row {
  const { 'error.type': error, 'gen_ai.response.finish_reasons': reasons = [] } = span.attributes;
  // A model that a hook has stopped in mid-reply has not failed.
  const failure = error === 'AbortError' ? 'aborted' : `failed: ${String(error)}`;
  const effect = error === undefined ? (reasons as string[]).join(', ') : failure;
  const step = `  ${safeLine(span.name).replace(/^(.{19}).{2,}$/u, '$1…')}`;
  return { step, hook: '', pid: pidOf(span), timed: [span], effect, style: 'blue' };
}

function effectOf({ attributes }: CollectedSpan): Pick<Row, 'effect' | 'style'> {
  const outcome = String(attributes['hookbus.outcome']);
  if (outcome === 'ok') return { effect: attributes['hookbus.kind'] === 'guard' ? 'passed' : '', style: 'green' };
  const error = attributes['error.type'];
  if (typeof error === 'string') return { effect: `${outcome}: ${error}`, style: 'red' };
  if (outcome !== 'changed') return { effect: outcome, style: outcome === 'interrupted' ? 'magenta' : 'red' };
  return { effect: `set ${mainChanges(attributes['hookbus.changed'] as string[]).join(', ')}`, style: 'yellow' };
}

/** What a hook keeps for itself is worth the room only if it changed nothing else. */
export function mainChanges(changed: readonly string[]): readonly string[] {
  const main = changed.filter((field) => !['notes', 'invocationState', 'conversationState'].includes(field));
  return main.length > 0 ? main : changed;
}

function axis(totalMs: number, width: number): string {
  return `0${`${Math.round(totalMs)} ms`.padStart(width - 1)}`;
}

function bar(spans: readonly CollectedSpan[], scale: { start: number; total: number; width: number }): string {
  const cells = Array<string>(scale.width).fill(' ');
  const cellAt = (ms: number) =>
    Math.min(Math.floor(((ms - scale.start) / scale.total) * scale.width), scale.width - 1);
  for (const { startMs, endMs } of spans) cells.fill('━', cellAt(startMs), cellAt(endMs) + 1);
  return cells.join('');
}
