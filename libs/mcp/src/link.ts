import type { Transport } from '@modelcontextprotocol/client';

export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
export const TOO_LARGE = 'it sent a message of more than 32 MiB';

/** A transport that can say what went wrong with it. */
export interface Link extends Transport {
  /** Why the server is gone, once that is known: "it exited with code 1". */
  readonly whyEnded?: string | undefined;
  /** What to tell the operator when the server doesn't start. It is never for a model. */
  advice(error: unknown): string;
}

/** The message never reached a tool. */
export class NotDelivered extends Error {}
