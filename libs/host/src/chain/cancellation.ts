import type { HookRef } from 'hookbus';

export interface Cancellation {
  /** Missing when the hook said only `true`. */
  readonly reason: string | undefined;
  readonly by: HookRef;
  /** Whether a guard or a person said so, which nothing may undo. */
  readonly veto: boolean;
}
