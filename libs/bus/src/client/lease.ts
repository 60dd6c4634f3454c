import { remove } from 'hookbus/internal/async';
import type { Failure, Halt, HookCall, HookSpec, Outcome } from 'hookbus/internal/contract';
import { InvalidValue, TooManyValues } from 'hookbus/internal/values';
import { type Open, Refusal } from 'hookbus/proto/bus';
import type { TraceCarrier } from 'hookbus/telemetry';
import { encodeApproval } from '../wire/approval.js';
import { encodeRequest, MAX_ENVELOPE_BYTES, type RequestKind } from '../wire/envelopes.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { envelopeTooLarge, overloaded, tooManyValues, unreadableReply } from '../wire/outcomes.js';
import { CallCodec, type Encoded, type LinkSource } from './call-codec.js';
import { type Answer, Exchange, type Route } from './exchange.js';
import { download, type Transfer, upload } from './pieces.js';
import type { Service } from './service.js';

/** The first miss tells what the replica holds. After the second, a call brings all that it needs. */
const MAX_MISSES = 2;

/** Such a worker would go by the sub-agent's name alone, and so miss a rule about its parent. */
const PREDATES_SUB_AGENTS: Failure = {
  code: 'unavailable',
  detail: "can't judge a sub-agent, as its worker is older than hookbus 0.3.0. Upgrade that worker.",
};

interface LeaseOptions {
  readonly id: string;
  readonly replica: string;
  readonly manifest: ServiceManifest;
  /** The replica's clock, less ours. */
  readonly clockOffsetMs: number;
  readonly caches: boolean;
  readonly linkFor: LinkSource;
  /** Given if the replica has yet to hear of the lease. */
  readonly open?: Open;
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
  readonly #codec: CallCodec;
  readonly #exchanges: Exchange[] = [];
  #firstCall: number | undefined;
  /** An upload or a recall. Later calls wait for it, as it settles which values they may name. */
  #transferring: Promise<unknown> | undefined;

  constructor(
    private readonly service: Service,
    private readonly options: LeaseOptions,
  ) {
    const { id, replica, manifest, caches, linkFor, open } = options;
    this.replica = replica;
    this.manifest = manifest;
    this.#route = { inbox: service.inbox, subject: service.subjects.replica(replica), lease: id };
    this.#codec = new CallCodec({ address: service.address, replica, caches }, linkFor);
    // It asks for no answer. If the replica refuses it, it refuses the calls that follow as well.
    if (open) this.#tell({ $case: 'open', value: open }, 'soon');
  }

  /** Whether no call is under way. */
  get isIdle(): boolean {
    return this.#exchanges.length === 0;
  }

  async call(remote: RemoteCall): Promise<Outcome | NoOutcome> {
    const { spec, call, halt } = remote;
    // Workers learnt of sub-agents in the release that gave them caches.
    if (call.context.ancestors && !this.options.caches) return { failure: PREDATES_SUB_AGENTS };
    while (this.#transferring) await this.#transferring;
    if (!this.isOpen || halt.halted) return 'undelivered';

    const exchange = new Exchange(this.#route, this.service.newCallId(), remote.onSilence);
    this.#firstCall ??= exchange.call;
    halt.onHalt(() => {
      if (!this.#exchanges.includes(exchange)) return;
      this.#tell({ $case: 'cancel', value: { call: exchange.call } }, 'now');
      exchange.end('abandoned');
    });
    this.#exchanges.push(exchange);
    const member = this.service.roster.get(this.replica);
    if (member) member.calls++;
    try {
      const conversation = this.#codec.worthRecalling(call);
      const refused = conversation && (await this.#exclusively(this.#recall(exchange, conversation)));
      if (refused) return this.#withoutReply(refused, exchange) ?? { failure: unreadableReply('it is no recall') };

      for (let misses = 0; ; misses++) {
        // oxlint-disable-next-line typescript/await-thenable -- The compiler forgets that another call may set it meanwhile.
        while (this.#transferring) await this.#transferring;
        if (misses === MAX_MISSES) this.#codec.correct([]);
        const encoded = this.#codec.encode(spec, call);
        let answer = await this.#send(exchange, this.#request(exchange.call, remote, encoded));
        if (typeof answer === 'object' && answer.$case === 'parkedSize')
          answer = await this.#fetch(exchange, answer.value);
        if (member && typeof answer === 'object') member.heardAt = performance.now();
        if (typeof answer !== 'object' || answer.$case !== 'held' || misses === MAX_MISSES) {
          const outcome = this.#withoutReply(answer, exchange) ?? this.#read(answer, exchange, remote, encoded);
          if (typeof outcome === 'object') outcome.replica = this.replica;
          return outcome;
        }
        this.#codec.correct(answer.value.digests, encoded.revision);
      }
    } finally {
      if (member) member.calls--;
      remove(this.#exchanges, exchange);
      exchange.end('abandoned');
    }
  }

  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.service.leases.delete(this.options.id);
    this.#tell({ $case: 'close', value: {} }, this.isIdle ? 'soon' : 'now');
    for (const exchange of this.#exchanges) exchange.end('gone');
  }

  /** Resolves with the answer only if it isn't what was asked for. */
  async #recall(exchange: Exchange, conversation: string): Promise<Answer> {
    const answer = await exchange.send(encodeRequest(this.options.id, { $case: 'recall', value: conversation }));
    if (typeof answer !== 'object' || answer.$case !== 'held') return answer ?? { $case: 'received', value: {} };
    this.#codec.correct(answer.value.digests);
    return undefined;
  }

  #exclusively<T>(transfer: Promise<T>): Promise<T> {
    const transferring = transfer.finally(() => {
      this.#transferring = undefined;
    });
    this.#transferring = transferring;
    return transferring;
  }

  #send(exchange: Exchange, request: Uint8Array): Answer | Promise<Answer> {
    if (request.length > MAX_ENVELOPE_BYTES) return { $case: 'failure', value: envelopeTooLarge(request.length) };
    if (request.length <= this.service.connection.pieceBytes) return exchange.send(request);
    return this.#exclusively(upload(this.#transfer(exchange), request)).then(({ answer }) => answer);
  }

  async #fetch(exchange: Exchange, size: number): Promise<Answer> {
    if (size > MAX_ENVELOPE_BYTES) return { $case: 'failure', value: envelopeTooLarge(size) };
    return download(this.#transfer(exchange), size);
  }

  #transfer(exchange: Exchange): Transfer {
    return { exchange, lease: this.options.id, pieceBytes: this.service.connection.pieceBytes };
  }

  #request(id: number, { spec, call, deadline, trace }: RemoteCall, encoded: Encoded): Uint8Array {
    return encodeRequest(this.options.id, {
      $case: 'call',
      value: {
        id,
        hook: spec.name,
        eventId: call.id,
        stepId: call.stepId,
        deadlineMs: deadline + this.options.clockOffsetMs,
        fields: encoded.fields,
        lastReply: encoded.lastReply?.call ?? 0,
        conversation: encoded.conversation,
        trace,
        approvalJson: encodeApproval(call),
        shadow: spec.shadow,
      },
    });
  }

  /** What becomes of a call that was refused or got no answer. */
  #withoutReply(answer: Answer, exchange: Exchange): Outcome | NoOutcome | undefined {
    const refusal = typeof answer === 'object' && answer.$case === 'refusal' ? answer.value : undefined;
    const isShutOut = answer === 'absent' || refusal === Refusal.REFUSAL_GONE;
    if (isShutOut || answer === 'gone' || refusal === Refusal.REFUSAL_FULL) this.service.roster.strike(this.replica);
    // If the first call found no lease, then neither did those behind it.
    if (isShutOut && exchange.call === this.#firstCall) for (const other of this.#exchanges) other.end('absent');
    if (isShutOut || answer === 'gone') this.close();
    if (refusal === Refusal.REFUSAL_FULL) return { failure: overloaded() };
    if (isShutOut || refusal === Refusal.REFUSAL_RESEND) return 'undelivered';
    return typeof answer === 'string' ? 'unanswered' : undefined;
  }

  #read(answer: Answer, { call: id }: Exchange, { spec, call }: RemoteCall, encoded: Encoded): Outcome {
    try {
      return this.#codec.decode(typeof answer === 'object' ? answer : undefined, { id, spec, call, encoded });
    } catch (error) {
      if (error instanceof TooManyValues) return { failure: tooManyValues(error) };
      if (error instanceof InvalidValue) return { failure: unreadableReply(error.message) };
      throw error;
    }
  }

  #tell(kind: RequestKind, when: 'now' | 'soon'): void {
    const { connection } = this.service;
    const request = encodeRequest(this.options.id, kind);
    if (when === 'now') connection.publish(this.#route.subject, request);
    else connection.publishSoon(this.#route.subject, request);
  }
}
