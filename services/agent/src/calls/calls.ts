import {
  type handleServerStreamingCall,
  type handleUnaryCall,
  type ServerUnaryCall,
  type ServerWritableStream,
  type StatusObject,
  status,
} from '@grpc/grpc-js';
import { context, propagation, ROOT_CONTEXT } from '@opentelemetry/api';
import type { Logger } from 'hookbus/bus';
import { identityOf } from '../security/authenticate.js';
import { Outbox } from './outbox.js';
import { kindOf, Refusal, toStatus } from './status.js';

export interface Caller<Response> {
  /** Missing when the service authenticates nobody. */
  readonly identity: string | undefined;
  /** More fields for the call's log entry. They must hold no content. */
  readonly logged: Logged;
  /** Aborts when the caller hangs up or falls behind, at its deadline, and when draining runs out of time. */
  readonly signal: AbortSignal;
  readonly outbox: Pick<Outbox<Response>, 'send' | 'flush'>;
}

type Logged = Record<string, string | undefined>;
type Call = ServerUnaryCall<unknown, unknown> | ServerWritableStream<unknown, unknown>;

/** Turns async functions into gRPC handlers, and knows which are at work. */
export class Calls {
  draining = false;
  readonly #active = new Map<AbortController, Promise<unknown>>();

  constructor(private readonly logger: Logger | undefined) {}

  unary<Request, Response>(
    method: (request: Request, identity: string | undefined) => Promise<Response>,
  ): handleUnaryCall<Request, Response> {
    return (call, reply) => {
      const work = async () => reply(null, await method(call.request, identityOf(call.metadata)));
      this.#handle(call, new AbortController(), work, reply);
    };
  }

  streaming<Request, Response>(
    method: (request: Request, caller: Caller<Response>) => Promise<void>,
  ): handleServerStreamingCall<Request, Response> {
    return (call) => {
      const controller = new AbortController();
      const { signal } = controller;
      const outbox = new Outbox<Response>(call, controller);
      const work = async (logged: Logged) => {
        const caller = { identity: identityOf(call.metadata), logged, signal, outbox };
        // What came before a failure still reaches the caller.
        await method(call.request, caller).finally(() => outbox.flush());
        signal.throwIfAborted();
        call.end();
      };
      this.#handle(call, controller, work, (failure) => call.emit('error', failure));
    };
  }

  /** Refuses new calls, and resolves when the others have ended. */
  async drain(): Promise<void> {
    this.draining = true;
    await Promise.all(this.#active.values());
  }

  abortAll(): void {
    const reason = stopping('The agent was stopped in the middle of this call. Its tools may have run.', 'stopped');
    for (const controller of this.#active.keys()) controller.abort(reason);
  }

  #handle(
    call: Call,
    controller: AbortController,
    work: (logged: Logged) => Promise<void>,
    fail: (failure: StatusObject) => void,
  ) {
    if (this.draining) return fail(toStatus(stopping('The agent is shutting down. Try again.', 'draining')));

    const hangUp = () => controller.abort(hungUp(call));
    call.on('cancelled', hangUp);
    const startedAt = performance.now();
    const logged: Logged = { identity: identityOf(call.metadata) };
    const summary = (code: status) => ({
      method: call.getPath().split('/').at(-1),
      status: status[code],
      ...logged,
      durationMs: Math.round(performance.now() - startedAt),
    });
    const ended = context
      .with(propagation.extract(ROOT_CONTEXT, call.metadata.getMap()), () => work(logged))
      .then(
        () => this.logger?.info(summary(status.OK), 'A call ended'),
        (error: unknown) => {
          const failure = toStatus(error);
          fail(failure);
          this.logger?.warn({ ...summary(failure.code), ...kindOf(error) }, 'A call failed');
        },
      )
      .finally(() => {
        // gRPC also says "cancelled" after a call that ended well.
        call.off('cancelled', hangUp);
        this.#active.delete(controller);
      });
    this.#active.set(controller, ended);
  }
}

function stopping(message: string, code: string): Refusal {
  return new Refusal(status.UNAVAILABLE, code, message);
}

function hungUp(call: Call): Refusal {
  return Number(call.getDeadline()) <= Date.now()
    ? new Refusal(status.DEADLINE_EXCEEDED, 'deadline', "The call's deadline passed.")
    : new Refusal(status.CANCELLED, 'cancelled', 'The caller hung up.');
}
