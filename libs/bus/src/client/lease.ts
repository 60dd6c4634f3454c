import { remove } from 'hookbus/internal/async';
import type { Halt, HookCall, HookSpec, Outcome } from 'hookbus/internal/contract';
import { InvalidValue, TooManyValues } from 'hookbus/internal/values';
import { Refusal } from 'hookbus/proto/bus';
import type { TraceCarrier } from 'hookbus/telemetry';
import { encodeApproval } from '../wire/approval.js';
import { encodeRequest, MAX_ENVELOPE_BYTES, type RequestKind } from '../wire/envelopes.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { envelopeTooLarge, fromReply, overloaded, tooManyValues, unreadableReply } from '../wire/outcomes.js';
import { SharedValues } from '../wire/shared-values.js';
import { type Answer, Exchange, type Route } from './exchange.js';
import { download, type Transfer, upload } from './pieces.js';
import type { Service } from './service.js';

/** Both ends start afresh after this much, which bounds what a long invocation keeps alive. */
const MAX_SHARED_BYTES = 2 * MAX_ENVELOPE_BYTES;

interface Terms {
  readonly id: string;
  readonly replica: string;
  readonly manifest: ServiceManifest;
  /** The replica's clock, less ours. */
  readonly clockOffsetMs: number;
}

export interface RemoteCall {
  readonly spec: HookSpec;
  readonly call: HookCall;
  readonly deadline: number;
  readonly trace: TraceCarrier;
  readonly halt: Halt;
  readonly onSilence: (spoke: AbortSignal) => void;
}

/** A call that must be sent again: here if the lease is still open, or else elsewhere. An `unanswered` one may have run. */
export type NoOutcome = 'unanswered' | 'undelivered';

/** One invocation's hold on one replica. */
export class Lease {
  readonly replica: string;
  readonly manifest: ServiceManifest;
  isOpen = true;

  readonly #route: Route;
  readonly #exchanges: Exchange[] = [];
  #epoch = { number: 0, shared: new SharedValues('agent'), bytes: 0 };
  #calls = 0;
  /** Later calls wait for it, as they may name values that it defines. */
  #uploading: Promise<unknown> | undefined;

  constructor(
    private readonly service: Service,
    private readonly terms: Terms,
  ) {
    this.replica = terms.replica;
    this.manifest = terms.manifest;
    this.#route = { inbox: service.inbox, subject: service.subjects.replica(terms.replica), lease: terms.id };
  }

  /** Whether no call is under way. */
  get isIdle(): boolean {
    return this.#exchanges.length === 0;
  }

  async call(remote: RemoteCall): Promise<Outcome | NoOutcome> {
    const { halt } = remote;
    while (this.#uploading) await this.#uploading;
    if (!this.isOpen || halt.halted) return 'undelivered';

    const exchange = new Exchange(this.#route, ++this.#calls, remote.onSilence);
    halt.onHalt(() => {
      if (!this.#exchanges.includes(exchange)) return;
      this.#tell({ $case: 'cancel', value: { call: exchange.call } });
      // At once, since the next call may leave before this one has unwound.
      this.#startAfresh();
      exchange.end('abandoned');
    });
    this.#exchanges.push(exchange);
    try {
      if (this.#epoch.bytes > MAX_SHARED_BYTES) this.#startAfresh();
      const { shared } = this.#epoch;
      let answer = await this.#send(exchange, remote);
      if (typeof answer === 'object' && answer.$case === 'parkedSize')
        answer = await this.#fetch(exchange, answer.value);
      const outcome = this.#read(answer, shared);
      if (shared === this.#epoch.shared && (typeof outcome === 'string' || 'failure' in outcome)) this.#startAfresh();
      if (typeof outcome === 'object') outcome.replica = this.replica;
      return outcome;
    } finally {
      remove(this.#exchanges, exchange);
      exchange.end('abandoned');
    }
  }

  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.service.leases.delete(this.terms.id);
    this.#tell({ $case: 'close', value: {} });
    for (const exchange of this.#exchanges) exchange.end('gone');
  }

  #send(exchange: Exchange, remote: RemoteCall): Answer | Promise<Answer> {
    const request = this.#encode(exchange.call, remote);
    if (request.length > MAX_ENVELOPE_BYTES) return { $case: 'failure', value: envelopeTooLarge(request.length) };
    this.#epoch.bytes += request.length;
    if (request.length <= this.service.connection.pieceBytes) return exchange.send(request);

    const uploading = upload(this.#transfer(exchange), request).finally(() => {
      this.#uploading = undefined;
    });
    this.#uploading = uploading;
    return uploading.then(({ answer }) => answer);
  }

  async #fetch(exchange: Exchange, size: number): Promise<Answer> {
    if (size > MAX_ENVELOPE_BYTES) return { $case: 'failure', value: envelopeTooLarge(size) };
    return download(this.#transfer(exchange), size);
  }

  #transfer(exchange: Exchange): Transfer {
    return { exchange, lease: this.terms.id, pieceBytes: this.service.connection.pieceBytes };
  }

  #encode(id: number, { spec, call, deadline, trace }: RemoteCall): Uint8Array {
    return encodeRequest(this.terms.id, {
      $case: 'call',
      value: {
        id,
        hook: spec.name,
        eventId: call.id,
        stepId: call.stepId,
        deadlineMs: deadline + this.terms.clockOffsetMs,
        fields: this.#epoch.shared.encode(call.fields),
        epoch: this.#epoch.number,
        trace,
        approvalJson: encodeApproval(call),
        shadow: spec.shadow,
      },
    });
  }

  #read(answer: Answer, shared: SharedValues): Outcome | NoOutcome {
    const refusal = typeof answer === 'object' && answer.$case === 'refusal' ? answer.value : undefined;
    if (refusal === Refusal.REFUSAL_FULL) return { failure: overloaded() };
    if (answer === 'absent' || answer === 'gone' || refusal === Refusal.REFUSAL_GONE) this.close();
    if (answer === 'absent' || refusal === Refusal.REFUSAL_GONE || refusal === Refusal.REFUSAL_RESEND)
      return 'undelivered';
    if (typeof answer === 'string') return 'unanswered';
    try {
      return fromReply(answer, shared);
    } catch (error) {
      if (error instanceof TooManyValues) return { failure: tooManyValues(error) };
      if (error instanceof InvalidValue) return { failure: unreadableReply(error.message) };
      throw error;
    }
  }

  /** For when the two ends may no longer hold the same values. */
  #startAfresh(): void {
    this.#epoch = { number: this.#epoch.number + 1, shared: new SharedValues('agent'), bytes: 0 };
  }

  #tell(kind: RequestKind): void {
    this.service.connection.publish(this.#route.subject, encodeRequest(this.terms.id, kind));
  }
}
