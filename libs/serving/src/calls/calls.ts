import { context, propagation, ROOT_CONTEXT } from '@opentelemetry/api';
import type { Access } from '../security/access.js';
import { type Failure, Refusal, toFailure } from './failures.js';
import { Outbox, type Writer } from './outbox.js';

/** How a call is answered. It gets `end` or `fail` once, after its last message. */
export interface Reply<Response> extends Writer<Response> {
  end(): void;
  fail(failure: Failure): void;
}

/** A call that gRPC or HTTP has accepted and authenticated. */
export interface Call<Response> {
  readonly transport: 'grpc' | 'http';
  readonly method: string;
  readonly identity: string | undefined;
  /** They may name a trace to join. */
  readonly headers: object;
  readonly reply: Reply<Response>;
  /** Returns the function that stops listening. */
  onHangUp(listener: (reason: Refusal) => void): () => void;
}

/** What a method knows of its call. */
export interface Caller<Response> {
  /** Missing when the service authenticates nobody. */
  readonly identity: string | undefined;
  /** More fields for the call's log entry. They must hold no content. */
  readonly logged: Record<string, string | undefined>;
  /** Aborts when the caller hangs up or falls behind, at its deadline, and when draining runs out of time. */
  readonly signal: AbortSignal;
  readonly outbox: Pick<Outbox<Response>, 'send' | 'flush'>;
}

export type Method<Request, Response> = (request: Request, caller: Caller<Response>) => Promise<void>;

/** Runs and logs the calls of both transports, and knows which are at work. */
export class Calls {
  draining = false;
  readonly #active = new Map<AbortController, Promise<unknown>>();

  constructor(private readonly access: Pick<Access, 'service' | 'logger'>) {}

  /** `work` reads the request too, so that a faulty one fails the call as any other error does. */
  handle<Response>(call: Call<Response>, work: (caller: Caller<Response>) => Promise<void>): void {
    const { transport, method, identity, reply } = call;
    const { service, logger } = this.access;
    if (this.draining)
      return reply.fail(toFailure(new Refusal('draining', `The ${service} is shutting down. Try again.`)));

    const controller = new AbortController();
    const stopListening = call.onHangUp((reason) => controller.abort(reason));
    const { signal } = controller;
    const outbox = new Outbox(reply, controller);
    const logged = { identity };
    const startedAt = performance.now();
    const summary = (status: Failure['grpcStatus']) => ({
      method,
      transport,
      status,
      ...logged,
      durationMs: Math.round(performance.now() - startedAt),
    });
    const answer = async () => {
      try {
        await work({ identity, logged, signal, outbox });
      } finally {
        // What came before a failure still reaches the caller.
        await outbox.flush();
      }
      signal.throwIfAborted();
      reply.end();
    };
    const ended = context
      .with(propagation.extract(ROOT_CONTEXT, call.headers), answer)
      .then(
        () => logger?.info(summary('OK'), 'A call ended'),
        (error: unknown) => {
          const failure = toFailure(error);
          reply.fail(failure);
          logger?.warn({ ...summary(failure.grpcStatus), ...failure.kind }, 'A call failed');
        },
      )
      .finally(() => {
        // A connection also closes after a call that ended well.
        stopListening();
        this.#active.delete(controller);
      });
    this.#active.set(controller, ended);
  }

  /** Refuses new calls, and resolves when the others have ended. */
  async drain(): Promise<void> {
    this.draining = true;
    await Promise.all(this.#active.values());
  }

  abortAll(): void {
    const reason = new Refusal(
      'stopped',
      `The ${this.access.service} was stopped in the middle of this call. Its tools may have run.`,
    );
    for (const controller of this.#active.keys()) controller.abort(reason);
  }
}
