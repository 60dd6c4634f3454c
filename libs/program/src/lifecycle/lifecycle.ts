import type { Telemetry } from 'hookbus/telemetry/sdk';
import type { Logger } from 'pino';

/** One Ctrl-C can arrive twice: from the terminal, and again from npm. */
const ECHO_MS = 1000;
const ORPHAN_GRACE_MS = 10_000;

export interface Running {
  readonly logger: Logger;
  readonly telemetry: Telemetry;
  /** Finishes the work in hand. */
  readonly drain: () => Promise<unknown>;
}

/** Waits for SIGTERM or SIGINT, drains, exports the last spans and exits. Call it before logging readiness. */
export async function serveUntilStopped({ logger, telemetry, drain }: Running): Promise<never> {
  logger.info({ signal: await stopSignal() }, 'draining');
  try {
    await drain();
  } finally {
    await telemetry.shutdown();
  }
  logger.info({}, 'stopped');
  return exit(0);
}

/** Resolves at the first SIGTERM or SIGINT. A later one ends the process at once. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    let firstAt: number | undefined;
    const onSignal = (signal: NodeJS.Signals) => {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > ECHO_MS) process.exit(1);
      resolve(signal);
    };
    process.on('SIGTERM', onSignal).on('SIGINT', onSignal);
  });
}

/** A parent that gave this process an IPC channel takes it along, even if it is killed: the channel then closes. */
export function leaveWithParent(): void {
  if (!process.send) return;
  const leave = () => {
    setTimeout(() => process.exit(1), ORPHAN_GRACE_MS).unref();
    process.kill(process.pid, 'SIGTERM');
  };
  if (!process.connected) return leave();
  process.once('disconnect', leave);
  process.channel?.unref();
}

/** Exits once the output is written. A stuck export or a timer in a user's file would keep the process alive. */
export async function exit(code: number): Promise<never> {
  const flush = (stream: NodeJS.WriteStream) => new Promise((resolve) => stream.write('', resolve));
  await Promise.all([flush(process.stdout), flush(process.stderr)]);
  process.exit(code);
}
