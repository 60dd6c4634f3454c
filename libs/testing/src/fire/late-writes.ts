import { AsyncLocalStorage, createHook } from 'node:async_hooks';
import { channel } from 'node:diagnostics_channel';
import { setTimeout as delay } from 'node:timers/promises';
import type { InvocationContext } from 'hookbus';

/** How long to wait for a timer or for I/O that a hook left running. */
const WORK_WAIT_MS = 2000;
/** How long to wait when only promises are left. Many never settle, such as the loser of a race. */
const PROMISE_WAIT_MS = 250;
const POLL_MS = 2;

/** The kinds of asynchronous resource that end by themselves. A connection, for one, may stay open for good. */
const FINITE_WORK =
  /^(?:PROMISE|Timeout|Immediate|TickObject|Microtask|PROCESSWRAP|ZLIB|FSREQ.*|HTTPCLIENT.*|.*REQWRAP|.*REQUEST|.*CONNECTWRAP)$/;

interface Work {
  readonly type: string;
  readonly resource: { hasRef?(): boolean };
}

/** A hook that wrote too late publishes its invocation's id here. */
const lateWrites = channel('hookbus:late-write');
/** Each hook that returns publishes a function here, which looks for edits inside the fields that it was handed. */
const lateEditChecks = channel('hookbus:late-edit-check');
const firing = new AsyncLocalStorage<Map<number, Work>>();

/**
 * A hook that forgot an `await` passes the event, writes to it afterwards, and fails from then on. Its author should
 * see that in the first test, so this waits for the work that the hooks left running, and fires again after such a write.
 */
export async function catchingLateWrites<Run>(context: InvocationContext, fire: () => Promise<Run>): Promise<Run> {
  let wroteLate = false;
  const onLateWrite = (invocationId: unknown) => {
    wroteLate ||= invocationId === context.invocationId;
  };
  const checks: (() => void)[] = [];
  const onCheck = (message: unknown) => {
    const published = message as { context: InvocationContext; check: () => void };
    if (published.context.invocationId === context.invocationId) checks.push(published.check);
  };
  const unfinished = new Map<number, Work>();
  const tracker = trackWork(unfinished).enable();
  lateWrites.subscribe(onLateWrite);
  lateEditChecks.subscribe(onCheck);
  try {
    const run = await firing.run(unfinished, fire);
    await waitForWork(unfinished, () => wroteLate);
    for (const check of checks.splice(0)) check();
    return wroteLate ? await fire() : run;
  } finally {
    lateWrites.unsubscribe(onLateWrite);
    lateEditChecks.unsubscribe(onCheck);
    tracker.disable();
  }
}

function trackWork(unfinished: Map<number, Work>) {
  const finish = (id: number) => void unfinished.delete(id);
  return createHook({
    init(id, type, _trigger, resource) {
      if (firing.getStore() === unfinished && FINITE_WORK.test(type)) unfinished.set(id, { type, resource });
    },
    // A promise counts as resolved when it starts to follow another, which is then tracked in its place.
    promiseResolve: finish,
    // An interval counts only until its first turn.
    after: finish,
    destroy: finish,
  });
}

async function waitForWork(unfinished: Map<number, Work>, isOver: () => boolean): Promise<void> {
  // It counts its own waits, as a test may have stopped the clock.
  for (let waitedMs = 0; !isOver(); waitedMs += POLL_MS) {
    const left = [...unfinished.values()].filter(({ resource }) => resource.hasRef?.() ?? true);
    const limitMs = left.every(({ type }) => type === 'PROMISE') ? PROMISE_WAIT_MS : WORK_WAIT_MS;
    if (left.length === 0 || waitedMs >= limitMs) return;
    await delay(POLL_MS);
  }
}
