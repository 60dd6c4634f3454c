import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { SetupError } from 'hookbus';
import { type ConnectOptions, type Operator, serveHooks } from 'hookbus/bus';
import { toErrorInfo } from 'hookbus/internal/events';
import { OBSERVER, type Recorder } from './recorder.js';

const POLL_MS = 50;

interface RecorderSetup {
  readonly operator: Operator;
  /** For the recorder's own connection, as a worker. */
  readonly connectOptions: ConnectOptions;
  readonly drainMs: number;
}

/**
 * Keeps a recorder on the bus until `whileServing` resolves, and then takes away all trace of it. Resolves with the
 * number of invocations that outlasted `drainMs`.
 */
export async function serveRecorder(
  recorder: Recorder,
  { operator, connectOptions, drainMs }: RecorderSetup,
  whileServing: () => Promise<void>,
): Promise<number> {
  const twin = (await operator.services()).find(({ name }) => name === recorder.name)?.replicas[0];
  if (twin) throw new SetupError(`${twin.id} is already recording to that file. Stop it, or give another file.`);

  const worker = await serveHooks(recorder, {
    ...connectOptions,
    // The observer never throws. Only a backlog of events that are no longer wanted can fail, and retries would not help.
    observerRetryDelaysMs: [],
    // Whatever a recorder that was killed left in the catalog, this one takes its place.
    release: `recording ${randomUUID()}`,
    promote: true,
  });
  await whileServing();
  try {
    await operator.remove(recorder.name, { by: worker.replica });
    await drain(operator, recorder, performance.now() + drainMs);
    await worker.close();
    await operator.deleteQueue(recorder.name, OBSERVER);
  } catch (cause) {
    const advice = 'What it recorded is in the file. Check NATS, then record to the same file again to clear up.';
    throw new SetupError(`Can't take ${recorder.name} off the bus: ${toErrorInfo(cause).message}. ${advice}`, {
      cause,
    });
  }
  return recorder.openInvocations.size;
}

/** An invocation that is still open would make the queue again with its next event, so those are awaited too. */
async function drain(operator: Operator, recorder: Recorder, deadline: number): Promise<void> {
  for (;;) {
    const queue = (await operator.queues()).find(({ service }) => service === recorder.name);
    if (!queue?.waiting && (recorder.openInvocations.size === 0 || performance.now() >= deadline)) return;
    await delay(POLL_MS);
  }
}
