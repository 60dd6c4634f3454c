import { randomBytes } from 'node:crypto';

/** A service's subjects. Replies are among them, so that NATS can confine a team to one prefix. */
export class Subjects {
  readonly #prefix: string;
  /** Every replica gets each message. */
  readonly all: string;

  constructor(namespace: string, address: string) {
    this.#prefix = `hookbus.${namespace}.svc.${address}`;
    this.all = `${this.#prefix}.all`;
  }

  replica(id: string): string {
    return `${this.#prefix}.replica.${id}`;
  }

  /** The queue group of the replicas of one release: one of them gets each message. */
  release(id: string): string {
    return this.replica(id);
  }

  agent(id: string): string {
    return `${this.#prefix}.agent.${id}`;
  }

  replies(secret: string): string {
    return `${this.#prefix}.reply.${secret}`;
  }

  queue(observer: string): string {
    return `${this.#prefix}.queue.${observer}`;
  }

  aside(observer: string): string {
    return `${this.#prefix}.aside.${observer}`;
  }
}

/** Whether text from a peer can stand as one token of a subject. */
export function isToken(text: string): boolean {
  return /^[\w-]{1,128}$/.test(text);
}

const TOKEN_BYTES = 12;
/** A turn takes a dozen tokens, and a request for random bytes costs about the same however few it is for. */
const TOKENS_PER_DRAW = 256;

let unused = Buffer.alloc(0);

export function unguessableToken(): string {
  if (unused.length === 0) unused = randomBytes(TOKEN_BYTES * TOKENS_PER_DRAW);
  const token = unused.toString('base64url', 0, TOKEN_BYTES);
  unused = unused.subarray(TOKEN_BYTES);
  return token;
}
