import type { RunHop } from 'hookbus';
import type { RunRecord } from './record.js';

const MAX_EXAMPLES = 10;

/** What one hook did in some runs. A hook that was on trial in some of them has a summary for each part. */
export interface HookSummary {
  service: string;
  name: string;
  shadow: boolean;
  candidate: boolean;
  calls: number;
  changes: number;
  refusals: number;
  questions: number;
  failures: number;
  p50Ms: number;
  p95Ms: number;
  maxMs: number;
  /** Only for a candidate: its refusals beside those of the live service, on the same events. */
  versusLive?: Comparison;
}

interface Comparison {
  same: number;
  onlyCandidateRefused: number;
  onlyLiveRefused: number;
  /** The ids of some invocations in which they differ. */
  examples: string[];
}

interface Call {
  readonly hop: RunHop;
  /** All the hops of its event. */
  readonly beside: readonly RunHop[];
  readonly invocationId: string;
}

export function summarizeHooks(runs: readonly RunRecord[]): HookSummary[] {
  const byHook = new Map<string, Call[]>();
  for (const { steps, invocationId } of runs) {
    for (const { hops } of steps) {
      for (const hop of hops.filter(hasRun)) {
        const key = [hop.service, hop.name, hop.shadow, hop.candidate].join('/');
        const calls = byHook.get(key) ?? [];
        calls.push({ hop, beside: hops, invocationId });
        byHook.set(key, calls);
      }
    }
  }
  return [...byHook].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, calls]) => summarize(calls));
}

function hasRun({ outcome }: RunHop): boolean {
  return outcome !== 'skipped' && outcome !== 'pending';
}

function summarize(calls: readonly Call[]): HookSummary {
  const { service, name, shadow, candidate = false } = (calls[0] as Call).hop;
  const count = (outcome: RunHop['outcome']) => calls.filter(({ hop }) => hop.outcome === outcome).length;
  const times = calls.map(({ hop }) => hop.durationMs).sort((a, b) => a - b);
  const percentile = (part: number) => times[Math.ceil(times.length * part) - 1] as number;
  return {
    service,
    name,
    shadow,
    candidate,
    calls: calls.length,
    changes: count('changed'),
    refusals: count('cancelled'),
    questions: count('interrupted'),
    failures: count('failed'),
    p50Ms: percentile(0.5),
    p95Ms: percentile(0.95),
    maxMs: percentile(1),
    ...(candidate && { versusLive: compare(calls) }),
  };
}

function compare(calls: readonly Call[]): Comparison {
  const comparison: Comparison = { same: 0, onlyCandidateRefused: 0, onlyLiveRefused: 0, examples: [] };
  const refuses = ({ outcome }: RunHop) => outcome === 'cancelled';
  for (const { hop, beside, invocationId } of calls) {
    const live = beside.filter(({ service, candidate }) => service === hop.service && !candidate);
    // A hook that is new in the candidate has no namesake, and is held against the whole live service.
    const namesakes = live.filter(({ name }) => name === hop.name);
    const liveRefused = (namesakes.length > 0 ? namesakes : live).some(refuses);
    if (liveRefused === refuses(hop)) {
      comparison.same++;
      continue;
    }
    comparison[liveRefused ? 'onlyLiveRefused' : 'onlyCandidateRefused']++;
    const { examples } = comparison;
    if (examples.length < MAX_EXAMPLES && !examples.includes(invocationId)) examples.push(invocationId);
  }
  return comparison;
}
