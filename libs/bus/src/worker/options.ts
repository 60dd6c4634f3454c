import { z } from 'zod';
import { type ConnectOptions, connectOptionsSchema } from '../connect-options.js';
import type { Logger } from './log.js';

export interface WorkerOptions extends ConnectOptions {
  /** How many hooks run at once. The default is 256. */
  readonly concurrency?: number;
  /** How many more may wait. Past that, a call fails as `overloaded`. The default is 1,024. */
  readonly maxQueue?: number;
  /** The most memory for the conversations that it keeps between their turns. The default is 64 MiB, and 0 keeps none. */
  readonly cacheBytes?: number;
  /** How long `close()` goes on serving open invocations before it leaves them to other replicas. The default is 5,000. */
  readonly drainMs?: number;
  /** The waits between an observer's attempts at one event. When they run out, the event is set aside. */
  readonly observerRetryDelaysMs?: readonly number[];
  /** Runs beside the live service of the same name, with every hook a shadow and without its observers. */
  readonly shadow?: boolean;
  /**
   * Names this build, such as by its image and configuration. Without it, only `version` and the hooks' settings
   * tell one release from another. The default is `HOOKBUS_RELEASE`.
   */
  readonly release?: string;
  /** Makes this release current even if it loosens or was replaced. That happens once: a restart doesn't repeat it. */
  readonly promote?: boolean;
  readonly logger?: Logger;
}

export const releaseSchema = z
  .string()
  .max(256)
  // A shell drops a variable that is not set, and the next option would then name every build.
  .regex(/^[^\s-]/, 'expected the name of a build, which starts with no space or "-"');

export const workerOptionsSchema = connectOptionsSchema.extend({
  concurrency: z.int().positive().optional(),
  maxQueue: z.int().min(0).optional(),
  cacheBytes: z.int().min(0).optional(),
  drainMs: z.int().min(0).optional(),
  observerRetryDelaysMs: z.array(z.number().positive()).optional(),
  shadow: z.boolean().optional(),
  release: releaseSchema.optional(),
  promote: z.boolean().optional(),
  logger: z.unknown().optional(),
});
