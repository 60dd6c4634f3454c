import type { Figure } from '../figure.js';
import type { Random } from '../random.js';
import type { Rig } from '../rig/rig.js';

export interface Fault {
  /** Whether the target is that no invocation fails, from the start of the fault until all is well again. */
  readonly harmless: boolean;
  /** Does the damage. The run then starts whatever agents and workers are missing. */
  inflict(rig: Rig, random: Random): Promise<Figure[] | void>;
}
