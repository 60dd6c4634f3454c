import { beforeEach, inject } from 'vitest';

declare module 'vitest' {
  interface ProvidedContext {
    oldNatsReason?: string;
  }
}

/** Why the tests of clusters and confinement can't run on this run's nats-server, if they can't. */
export const OLD_NATS = inject('oldNatsReason');

/**
 * Skips the tests of the file or `describe` that calls it, with the reason, on a server before 2.12.
 * `beforeAll` still runs, so a suite that starts its servers there uses `describe.skipIf(OLD_NATS)`.
 */
export function skipOnOldNats(): void {
  beforeEach(({ skip }) => skip(OLD_NATS !== undefined, OLD_NATS));
}
