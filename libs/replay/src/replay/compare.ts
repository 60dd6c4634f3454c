import { isDeepStrictEqual } from 'node:util';
import type { Interrupt } from 'hookbus';
import type { Fired } from 'hookbus/internal/chain';
import { isSet } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';
import type { CandidateRun } from './candidate.js';
import { diffFields } from './diffs.js';
import type { Finding } from './findings.js';
import { BLACKBOARDS, type Ending, fieldsChangedBy, hookOf, type LiveRun } from './live-run.js';

/** Fields that follow from others, or that no agent acts on. */
const IGNORED = ['cancel', 'projectedInputTokens', ...BLACKBOARDS];

/** How the candidate's run differs from the live one, in what the agent would have done. The gravest finding speaks. */
export function compare(live: LiveRun, run: CandidateRun, wasAnswered: (question: Interrupt) => boolean): Finding {
  const failed = run.decisions.find(({ outcome }) => outcome === 'failed');
  const failedLive = live.replaced.filter(({ outcome }) => outcome === 'failed');
  if (failed && !failedLive.some(({ name }) => name === failed.name)) {
    return { kind: 'fails', hook: hookOf(failed), reason: failed.reason };
  }
  const { cancellation, interrupts } = run.fired;
  const ending = endingOf(run.fired);
  if (failed || (failedLive.length > 0 && ending === 'passed')) return { kind: 'liveFailed' };

  if (ending !== live.ending) {
    const caveat = caveatOf(live);
    if (cancellation) {
      const { service, hook: name } = cancellation.by;
      return { kind: 'refused', hook: hookOf({ service, name }), reason: cancellation.reason, caveat };
    }
    if (interrupts.length === 0) {
      const { deciding } = live;
      return { kind: 'allowed', hook: deciding && hookOf(deciding), reason: deciding?.reason, caveat };
    }
    // Each question is looked up, since a look-up uses up its record.
    const [interrupt] = interrupts.filter((question) => !wasAnswered(question));
    if (!interrupt) return { kind: 'answered' };
    const { service, hook: name } = interrupt;
    return { kind: 'asks', hook: hookOf({ service, name }), reason: interrupt.name, caveat };
  }
  if (ending === 'passed') return compareFields(live, run);

  const objects = ({ outcome }: { outcome: string }) => outcome === 'cancelled' || outcome === 'interrupted';
  return { kind: live.replaced.some(objects) === run.decisions.some(objects) ? 'same' : 'stillRefused' };
}

function endingOf({ cancellation, interrupts }: Fired): Ending {
  if (cancellation) return 'refused';
  return interrupts.length > 0 ? 'asked' : 'passed';
}

function compareFields(live: LiveRun, { fired, decisions }: CandidateRun): Finding {
  const [before, after] = [effectiveFields(live.event.fields), effectiveFields(fired.fields)];
  const differing = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  const diffs = () => diffFields(before, after, differing);
  const rewritten = live.rewritten.filter((field) => !IGNORED.includes(field));

  const changed = differing.filter((field) => !rewritten.includes(field));
  if (changed.length > 0) {
    const writer = [...decisions, ...live.replaced].find((decision) =>
      fieldsChangedBy(decision).some((field) => changed.includes(field)),
    );
    return { kind: 'changed', hook: writer && hookOf(writer), diffs };
  }
  const liveWriter = live.replaced.find((decision) => fieldsChangedBy(decision).some((key) => rewritten.includes(key)));
  if (!liveWriter) return { kind: 'same' };
  if (!decisions.some(({ kind }) => kind === 'callback')) {
    return { kind: 'changed', hook: hookOf(liveWriter), reason: `No longer rewrites ${rewritten.join(', ')}` };
  }
  // A second pass over a rewritten value says nothing sure about the first, but what it finds there is worth a look.
  return { kind: 'rewritten', hook: hookOf(liveWriter), ...(differing.length > 0 && { diffs }) };
}

function effectiveFields(fields: Readonly<Fields>): Fields {
  return Object.fromEntries(
    Object.entries(fields).filter(([field, value]) => isSet(value) && !IGNORED.includes(field)),
  );
}

function caveatOf({ rewritten, decisions, replaced }: LiveRun): string | undefined {
  const skipped = decisions.filter((decision) => decision.outcome === 'skipped' && !replaced.includes(decision));
  const caveats = [
    ...(rewritten.length > 0 ? [`The live version had already rewritten ${rewritten.join(', ')}.`] : []),
    ...(skipped.length > 0 ? [`${skipped.map(hookOf).join(', ')} never saw it, and might refuse it.`] : []),
  ];
  return caveats.join(' ') || undefined;
}
