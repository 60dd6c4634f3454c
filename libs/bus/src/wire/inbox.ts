import type { Subscription } from '@nats-io/transport-node';
import type { Connection } from '../connection.js';
import { type Subjects, unguessableToken } from './subjects.js';

const NO_RESPONDERS = 503;

/** Gets each reply, or `undefined` when nobody is subscribed to the request's subject. */
export type ReplyHandler = (reply: Uint8Array | undefined) => void;

/** Request-reply under a service's own prefix. The client's own `request` replies under one prefix for all. */
export class Inbox {
  readonly #prefix: string;
  readonly #handlers = new Map<string, ReplyHandler>();
  readonly #subscription: Subscription;
  #sent = 0;

  constructor(
    private readonly connection: Connection,
    subjects: Subjects,
  ) {
    this.#prefix = subjects.replies(unguessableToken());
    this.#subscription = connection.subscribe(`${this.#prefix}.*`, ({ subject, data, headers }) => {
      this.#handlers.get(subject)?.(headers?.code === NO_RESPONDERS ? undefined : data);
    });
  }

  /** Whether NATS's permissions refused the subscription, so that no reply can ever come. */
  get denied(): boolean {
    return this.#subscription.isClosed() && !this.connection.closed;
  }

  /** Returns a function to call once replies are no longer wanted. */
  send(subject: string, request: Uint8Array, onReply: ReplyHandler): () => void {
    const reply = `${this.#prefix}.${(this.#sent++).toString(36)}`;
    this.connection.publish(subject, request, reply);
    this.#handlers.set(reply, onReply);
    return () => void this.#handlers.delete(reply);
  }

  close(): void {
    this.#subscription.unsubscribe();
  }
}
