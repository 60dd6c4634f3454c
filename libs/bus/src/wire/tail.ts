import type { Decision, EventName } from 'hookbus';
import type { Fields } from 'hookbus/internal/values';
import type { Connection } from '../connection.js';

/**
 * Live decisions. A listener keeps saying that it wants them, and agents publish them for a few seconds
 * after each time. Nothing is registered or acknowledged, so a listener that dies leaves nothing behind.
 */

export const WANTED_FOR_MS = 5000;

/** Each has subjects of its own, so that NATS's permissions can allow one and not the other. */
export type Detail = 'decisions' | 'content';

export interface LiveDecision extends Decision {
  /** In milliseconds since 1970. */
  readonly timestamp: number;
  readonly agent: string;
  readonly invocationId: string;
  readonly event: EventName;
  readonly eventId: string;
  readonly tool?: string;
  /** Only if asked for, like `reason`: what a callback wrote, or what a guard judged. Left out when it is large. */
  readonly content?: Fields;
  /** How many decisions this agent left out before this one, to stay within its rate. */
  readonly dropped: number;
}

export function tailSubjects({ namespace }: Connection, detail: Detail): { wanted: string; feed: string } {
  return { wanted: `hookbus.${namespace}.tail.wanted.${detail}`, feed: `hookbus.${namespace}.tail.feed.${detail}` };
}
