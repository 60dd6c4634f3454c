/** What a replay can find out about one event. */

export const DIFFERENCES = ['refused', 'allowed', 'changed', 'asks', 'fails'] as const;
export type Difference = (typeof DIFFERENCES)[number];

/** Why a recording can't tell. */
export const UNKNOWNS = ['withheld', 'needsHistory', 'rewritten', 'answered', 'liveFailed'] as const;
export type Unknown = (typeof UNKNOWNS)[number];

/** `stillRefused`: only another service's refusal or question keeps it from being a difference. */
export type FindingKind = Difference | Unknown | 'same' | 'stillRefused' | 'unmatched';

/** Values are JSON text, shortened. A missing side means that there was no such value. */
export interface Diff {
  readonly path: string;
  readonly before?: string;
  readonly after?: string;
}

export interface Finding {
  readonly kind: FindingKind;
  /** The hook that it comes down to, as SERVICE/NAME. */
  readonly hook?: string;
  readonly reason?: string;
  /** What makes it less than certain. */
  readonly caveat?: string;
  /** Lazy, as only a few are ever shown. */
  readonly diffs?: () => Diff[];
}
