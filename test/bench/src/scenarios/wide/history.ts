import { equal } from 'node:assert/strict';
import { connectHistoryWriter, connectOperator, type History, type RunFilter, type RunRecord } from 'hookbus/bus';
import { compare } from '../../compare.js';
import { atOnce } from '../../measure.js';
import { atMost, type Section } from '../../report.js';
import type { Rig } from '../../rig/rig.js';

/** Searching the decision log. Both histories cover the same 29 days, so the larger is also ten times as busy. */

const SPAN_MS = 29 * 86_400_000;
const TENANTS = 20;
const RUNS_OF_A_CUSTOMER = 20;
const RUNS_OF_A_SESSION = 5;

function runAt(index: number, total: number, now: number): RunRecord {
  const hops = ['policy', 'privacy', 'limiter'].map((service) => ({
    service,
    name: 'judge',
    kind: 'guard' as const,
    shadow: false,
    outcome: 'ok' as const,
    changed: [],
    startMs: index % 97,
    durationMs: (index % 13) / 10,
  }));
  const customer = index % (total / RUNS_OF_A_CUSTOMER);
  return {
    invocationId: `run-${index}`,
    agent: 'support',
    sessionId: `session-${Math.floor(index / RUNS_OF_A_SESSION)}`,
    attributes: { tenant: `tenant-${customer % TENANTS}`, customer: `customer-${customer}` },
    startedAt: Math.round(now - SPAN_MS * (1 - index / total)),
    durationMs: 900,
    outcome: 'ok',
    modelId: 'scripted',
    usage: { inputTokens: 1000, outputTokens: 100 },
    refusals: 0,
    hookMs: 4,
    steps: Array.from({ length: 4 }, () => ({ event: 'BeforeToolCall', startMs: 0, durationMs: 1, hops })),
    omittedSteps: 0,
  };
}

async function filled(rig: Rig, total: number): Promise<History> {
  const address = rig.newBus();
  const [writer, operator] = await Promise.all([connectHistoryWriter(address), connectOperator(address)]);
  rig.afterwards(() => Promise.all([writer.close(), operator.close()]));
  const now = Date.now();
  let index = 0;
  await atOnce({ total, width: 200 }, () => writer.append(runAt(index++, total, now)));
  return operator.history;
}

const SEARCHES: Record<string, { found: number; filter: (round: number) => RunFilter }> = {
  'by tenant': { found: 50, filter: (round) => ({ attributes: { tenant: `tenant-${round % TENANTS}` } }) },
  'by customer': {
    found: RUNS_OF_A_CUSTOMER,
    filter: (round) => ({ attributes: { customer: `customer-${(round * 37) % 500}` } }),
  },
  'by session': { found: RUNS_OF_A_SESSION, filter: (round) => ({ sessionId: `session-${(round * 131) % 2000}` }) },
  'with no filter': { found: 50, filter: () => ({}) },
};

export async function history(rig: Rig): Promise<Section> {
  const [small, large] = [await filled(rig, 10_000), await filled(rig, 100_000)];
  const rows = [];
  const targets = [];
  for (const [name, { found, filter }] of Object.entries(SEARCHES)) {
    const firstPage = (runs: History) => async (round: number) =>
      equal((await runs.search(filter(round))).runs.length, found);
    const timings = await compare(
      rig,
      { rounds: 20, warmUp: 5 },
      { [`first page ${name}, of 10,000`]: firstPage(small), [`first page ${name}, of 100,000`]: firstPage(large) },
    );
    rows.push(...timings);
    targets.push(atMost(2, `a search ${name}, 100,000 runs against 10,000`, timings[1]?.timesFloor ?? 0));
  }
  const sum = (runs: History) => async () => equal((await runs.usage({ by: { attribute: 'tenant' } })).length, TENANTS);
  const sums = { 'usage by tenant, of 10,000': sum(small), 'usage by tenant, of 100,000': sum(large) };
  rows.push(...(await compare(rig, { rounds: 2, warmUp: 0 }, sums)));
  return { title: 'Searching the decision log', rows, targets };
}
