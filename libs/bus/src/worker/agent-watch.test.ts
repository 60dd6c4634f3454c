// Losing an agent on a fake clock, where seconds cost nothing. test/bus has the same with real processes.
import { DEFAULT_SETTINGS } from 'hookbus/internal/contract';
import { LeaseCheck } from 'hookbus/proto/bus';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { AgentWatch } from './agent-watch.js';
import { HookRunner } from './hook-runner.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const NOT_CONNECTED = { data: new Uint8Array(), headers: { code: 503 } };
const holding = (...leases) => ({ data: LeaseCheck.encode({ leases }).finish() });

/** A replica with one open invocation, whose agent gives `answer` to every check, or stays silent without one. */
function watch(answer, hooks = { 'clean-up': {} }, state = {}) {
  const calls = [];
  let deliver;
  const connection = {
    connected: true,
    pieceBytes: 1024,
    subscribe: (_subject, handler) => void (deliver = handler),
    publish: (_subject, _data, reply) => answer && setTimeout(() => deliver({ subject: reply, ...answer })),
  };
  const invocation = {
    agent: 'process',
    context: { agent: 'analyst', sessionId: 's', invocationId: 'i', attributes: {} },
    heardAt: performance.now(),
    uncache() {},
    lastSeen: { notes: { step: 1 }, invocationState: { count: 1 }, history: [] },
    lastTrace: {},
    concluded: new Set(),
    shadowed: [],
    ...state,
  };
  const invocations = new Map([['lease', invocation]]);
  const served = Object.entries(hooks).map(([name, { outcome = { changes: {} }, ...settings }]) => ({
    spec: {
      ...DEFAULT_SETTINGS,
      service: 'service',
      name,
      kind: 'callback',
      event: 'AfterInvocation',
      timeoutMs: 1000,
      onFailure: 'abort',
      ...settings,
    },
    run: async ({ fields }) => calls.push({ name, ...fields }) && outcome,
  }));
  const logger = { warn() {}, error() {} };
  const watching = new AgentWatch({
    connection,
    subjects: { replies: (token) => token, agent: (agent) => agent },
    replica: { invocations, release: (lease) => invocations.delete(lease) },
    hooks: served,
    runner: new HookRunner('replica', { concurrency: 1, maxQueue: 10 }, logger),
    logger,
  });
  onTestFinished(() => watching.stop());
  return { calls, connection, invocations };
}

test.for([
  ['is not connected', NOT_CONNECTED, 7],
  ['is connected but silent', undefined, 32],
])('an agent that %s is given time, and then concluded once', async ([, answer, seconds]) => {
  const { calls, invocations } = watch(answer);
  await vi.advanceTimersByTimeAsync(seconds * 1000 - 500);
  expect(calls).toEqual([]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(calls).toMatchObject([{ outcome: 'error', error: { code: 'agent_lost' }, notes: { step: 1 } }]);
  await vi.advanceTimersByTimeAsync(60_000);
  expect([calls.length, invocations.size]).toEqual([1, 0]);
});

test.for([
  ['still holds the lease keeps it', holding('lease'), 1],
  ['has let the lease go loses it', holding(), 0],
])('an agent that %s, and is not taken for lost', async ([, answer, open]) => {
  const { calls, invocations } = watch(answer);
  await vi.advanceTimersByTimeAsync(120_000);
  expect([calls, invocations.size]).toEqual([[], open]);
});

test('a worker that is cut off takes no agent for lost', async () => {
  const { calls, connection, invocations } = watch(undefined);
  connection.connected = false;
  await vi.advanceTimersByTimeAsync(120_000);
  expect([calls, invocations.size]).toEqual([[], 1]);
});

test("the clean-up follows the chain's rules, and leaves out what the agent has called", async () => {
  const setCount = (count) => ({ changes: { invocationState: { count } } });
  const hooks = {
    last: { priority: 1, history: true },
    shadow: { priority: 2, outcome: setCount(99) },
    broken: { priority: 3, outcome: { failure: { code: 'threw', detail: 'threw.' } } },
    first: { priority: 4, outcome: setCount(2) },
    called: {},
    elsewhere: { agents: ['billing'] },
    observer: { kind: 'observer' },
  };
  const { calls } = watch(NOT_CONNECTED, hooks, { concluded: new Set(['called']), shadowed: ['shadow'] });
  await vi.advanceTimersByTimeAsync(10_000);
  expect(calls.map(({ name, invocationState, history }) => [name, invocationState.count, history])).toEqual([
    ['first', 1, undefined],
    ['broken', 2, undefined],
    ['shadow', 2, undefined],
    ['last', 2, []],
  ]);
});
