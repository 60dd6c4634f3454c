import { connectHistoryWriter } from 'hookbus/bus';
import { DecisionLog } from 'hookbus/guards';
import { expect, vi } from 'vitest';
import { test as base } from '../bus/support/rig.js';

/** A rig, with logs and writers that are closed when the test ends. */
export const test = base.extend('site', async ({ rig }, { onCleanup }) => {
  const opened = [];
  onCleanup(() => Promise.all(opened.map((it) => it.close())));
  const keep = (it) => (opened.push(it), it);
  const operator = await rig.operator();
  return {
    operator,
    history: operator.history,
    log: (options = {}) => keep(new DecisionLog({ attributes: ['tenant', 'customer'], nats: rig.options, ...options })),
    writer: async (options = {}) => keep(await connectHistoryWriter({ ...rig.options, ...options })),
  };
});

/** Waits until the history has this many runs, and gives them, newest first. */
export async function runsIn(history, count: number, query = {}) {
  const read = async () => {
    const { runs } = await history.search(query);
    expect(runs).toHaveLength(count);
    return runs;
  };
  return vi.waitFor(read, { timeout: 15_000, interval: 100 });
}

export function record(invocationId: string, more = {}) {
  return {
    invocationId,
    agent: 'agent',
    sessionId: invocationId,
    attributes: {},
    startedAt: Date.now(),
    durationMs: 1,
    outcome: 'ok',
    usage: { inputTokens: 10, outputTokens: 1 },
    refusals: 0,
    hookMs: 0.25,
    steps: [],
    omittedSteps: 0,
    ...more,
  };
}

export const hopsOf = (run, service) => run.steps.flatMap(({ hops }) => hops).filter((hop) => hop.service === service);
