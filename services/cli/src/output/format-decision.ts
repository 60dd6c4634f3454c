import type { LiveDecision } from 'hookbus/bus';
import { paint, type Style, safeLine } from 'hookbus/internal/terminal';
import { toPlainJson } from 'hookbus/internal/values';

const STYLES = new Map<string, Style>([
  ['ok', 'green'],
  ['changed', 'yellow'],
  ['interrupted', 'magenta'],
]);

/** One line of `hookbus tail`. */
export function formatDecision(decision: LiveDecision): string {
  const { timestamp, agent, event, tool, service, name, version, shadow, outcome, code, changed } = decision;
  const { durationMs, reason, content } = decision;
  const subject = [
    new Date(timestamp).toTimeString().slice(0, 8),
    agent,
    tool ? `${event}(${tool})` : event,
    `${service}/${name}${version ? `@${version}` : ''}`,
  ];
  const verdict = [outcome, code, outcome === 'changed' && changed.join(','), shadow && '(shadow)'];
  const details = [
    `${durationMs.toFixed(1)} ms`,
    reason !== undefined && JSON.stringify(reason),
    content && toPlainJson(content),
  ];
  return [
    safeLine(subject.join('  ')),
    paint(STYLES.get(outcome) ?? 'red', safeLine(verdict.filter(Boolean).join(' '))),
    safeLine(details.filter(Boolean).join('  ')),
  ].join('  ');
}
