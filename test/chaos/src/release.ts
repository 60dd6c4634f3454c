/** One build of the policy. */
export interface Release {
  /** Given to the worker as `--release`. */
  readonly name: string;
  /**
   * How it differs from the first release. It may refuse risky calls, in a guard of their own or in the guard that
   * is already there, which leaves the manifest as it was. Or it may have a typo in `agents`, and so judge nothing.
   */
  readonly change?: 'new guard' | 'stricter code' | 'typo';
}

/** The release that is current before and after each fault. */
export const FIRST_RELEASE: Release = { name: 'first' };

export function isStrict({ change }: Release): boolean {
  return change === 'new guard' || change === 'stricter code';
}
