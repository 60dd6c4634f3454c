import { z } from 'zod';
import { type ConnectOptions, connectOptionsSchema } from '../connect-options.js';
import type { Logger } from './log.js';

export interface WorkerOptions extends ConnectOptions {
  /** How many hooks run at once. The default is 256. */
  readonly concurrency?: number;
  /** How many more may wait. Past that, a call fails as `overloaded`. The default is 1,024. */
  readonly maxQueue?: number;
  /** How long `close()` goes on serving open invocations before it leaves them to other replicas. The default is 5,000. */
  readonly drainMs?: number;
  /** The waits between an observer's attempts at one event. When they run out, the event is set aside. */
  readonly observerRetryDelaysMs?: readonly number[];
  /** Runs beside the live service of the same name, with every hook a shadow and without its observers. */
  readonly shadow?: boolean;
  readonly logger?: Logger;
}

export const workerOptionsSchema = connectOptionsSchema.extend({
  concurrency: z.int().positive().optional(),
  maxQueue: z.int().min(0).optional(),
  drainMs: z.int().min(0).optional(),
  observerRetryDelaysMs: z.array(z.number().positive()).optional(),
  shadow: z.boolean().optional(),
  logger: z.unknown().optional(),
});
