import type { Msg } from '@nats-io/transport-node';
import { Halt, type Hook, type HookCall, type Outcome } from 'hookbus/internal/contract';
import { InvalidValue, TooManyValues } from 'hookbus/internal/values';
import { type Call, type Open, Refusal, Request } from 'hookbus/proto/bus';
import { Activity } from '../activity.js';
import type { Connection } from '../connection.js';
import type { ReplyBase } from '../wire/changes.js';
import { DIGEST_LENGTH } from '../wire/digests.js';
import { encodeReply, MAX_ENVELOPE_BYTES, type ReplyKind, type RequestKind, tryDecode } from '../wire/envelopes.js';
import { NotHeld } from '../wire/held-values.js';
import type { ServiceManifest } from '../wire/manifest.js';
import { envelopeTooLarge, tooManyValues, toReply } from '../wire/outcomes.js';
import { isToken } from '../wire/subjects.js';
import type { ConversationCache } from './conversation-cache.js';
import type { HookRunner } from './hook-runner.js';
import { OpenInvocation } from './open-invocation.js';
import { refusal, TransferBudget } from './transfers.js';

const MAX_OPEN_INVOCATIONS = 10_000;

export interface ReplicaParts {
  readonly id: string;
  readonly connection: Connection;
  readonly manifest: ServiceManifest;
  /** The callbacks and guards, by name. */
  readonly hooks: ReadonlyMap<string, Hook>;
  readonly runner: HookRunner;
  readonly cache: ConversationCache;
  /** The ids of the releases that run in the same process, by service. */
  readonly companions: Record<string, string>;
  readonly onRecheck: () => void;
}

type Respond = (reply: ReplyKind | Uint8Array) => void;

/** Answers agents' requests. */
export class Replica {
  /** By lease. */
  readonly invocations = new Map<string, OpenInvocation>();
  readonly leases = new Activity();
  readonly budget = new TransferBudget();
  /** `draining` takes no new invocations, and `stopping` no new calls either. */
  state: 'serving' | 'draining' | 'stopping' = 'serving';
  /** While its hooks can't run, it takes nothing. */
  isSuspended = false;
  refusedAsFull = 0;

  readonly #startedAtMs = Date.now();

  constructor(private readonly parts: ReplicaParts) {}

  readonly handle = ({ data, reply }: Msg): void => {
    this.#dispatch(data, (answer) => {
      if (reply) this.parts.connection.publish(reply, answer instanceof Uint8Array ? answer : encodeReply(answer));
    });
  };

  release(lease: string): void {
    const invocation = this.invocations.get(lease);
    if (!invocation) return;
    this.invocations.delete(lease);
    invocation.close();
    this.leases.end();
  }

  #dispatch(data: Uint8Array, respond: Respond): void {
    try {
      const request = tryDecode(Request, data);
      if (!request?.kind) throw new InvalidValue('it is not a request');
      const reply = this.#answer(request.lease, request.kind, respond);
      if (reply) respond(reply);
    } catch (error) {
      // Whatever escapes from here would end the client's reading of the socket.
      respond(replyTo(error));
    }
  }

  /** Returns the reply, unless there is none or it comes later. */
  #answer(lease: string, request: RequestKind, respond: Respond): ReplyKind | undefined {
    if (request.$case === 'who') return this.#presence();
    if (request.$case === 'recheck') {
      this.parts.onRecheck();
      return undefined;
    }
    if (request.$case === 'forget') {
      this.parts.cache.forget(request.value);
      return undefined;
    }
    if (request.$case === 'open') return this.#open(lease, request.value);

    const invocation = this.invocations.get(lease);
    if (request.$case === 'probe')
      return { $case: 'working', value: invocation?.running.has(request.value.call) ?? false };
    if (!invocation) return refusal(Refusal.REFUSAL_GONE);
    invocation.heardAt = performance.now();

    switch (request.$case) {
      case 'call':
        return this.#call(invocation, request.value, respond);
      case 'recall':
        return this.#held(invocation, request.value);
      case 'piece': {
        const received = invocation.transfers.receive(request.value);
        if (!(received instanceof Uint8Array)) return received;
        const whole = tryDecode(Request, received)?.kind;
        if (whole?.$case !== 'call') throw new InvalidValue('its pieces do not make a call');
        return this.#call(invocation, whole.value, respond);
      }
      case 'fetch':
        return invocation.transfers.fetch({
          ...request.value,
          length: Math.min(request.value.length, this.parts.connection.pieceBytes),
        });
      case 'cancel':
        invocation.cancel(request.value.call);
        return undefined;
      case 'close':
        this.release(lease);
        return undefined;
    }
  }

  #refuseAsFull(): ReplyKind {
    this.refusedAsFull++;
    return refusal(Refusal.REFUSAL_FULL);
  }

  #presence(): ReplyKind {
    const { id, manifest, runner, companions } = this.parts;
    const draining = this.state !== 'serving' || this.isSuspended;
    return {
      $case: 'presence',
      value: {
        replica: id,
        version: manifest.version ?? '',
        manifestDigest: manifest.digest,
        draining,
        stats: runner.stats.all(),
        release: manifest.release,
        companions,
        startedAtMs: this.#startedAtMs,
        clockMs: performance.now(),
        caches: true,
        concurrency: runner.concurrency,
      },
    };
  }

  #open(lease: string, open: Open): ReplyKind {
    const { id, manifest, runner } = this.parts;
    if (!isToken(lease)) throw new InvalidValue('it names no lease');
    if (this.state !== 'serving' || this.isSuspended) return refusal(Refusal.REFUSAL_GONE);
    if (runner.isFull || this.invocations.size >= MAX_OPEN_INVOCATIONS) return this.#refuseAsFull();
    if (!this.invocations.has(lease)) {
      this.invocations.set(lease, new OpenInvocation(open, this.budget, this.parts.cache));
      this.leases.begin();
    }
    const unknown = open.manifestDigest === manifest.digest ? undefined : manifest.bytes;
    return { $case: 'opened', value: { replica: id, manifest: unknown, clockMs: performance.now(), caches: true } };
  }

  /** As many of the latest digests as fit one message. */
  #held(invocation: OpenInvocation, conversation: string): ReplyKind {
    const fitting = Math.floor(this.parts.connection.pieceBytes / (DIGEST_LENGTH + 4));
    const digests = invocation.heldOf(conversation).digests.filter(({ length }) => length <= DIGEST_LENGTH + 1);
    return { $case: 'held', value: { digests: digests.slice(-fitting) } };
  }

  #call(invocation: OpenInvocation, request: Call, respond: Respond): ReplyKind | undefined {
    let call: HookCall;
    try {
      call = invocation.read(request);
    } catch (error) {
      if (error instanceof NotHeld) return this.#held(invocation, request.conversation);
      throw error;
    }
    const hook = this.parts.hooks.get(request.hook);
    if (!hook) throw new InvalidValue('it names a hook that this worker lacks');
    if (this.state === 'stopping') return refusal(Refusal.REFUSAL_GONE);
    if (this.parts.runner.isFull) return this.#refuseAsFull();
    void this.#run(invocation, { hook, call, request }, respond);
    return undefined;
  }

  async #run(
    invocation: OpenInvocation,
    { hook, call, request }: { hook: Hook; call: HookCall; request: Call },
    respond: Respond,
  ): Promise<void> {
    const { runner, connection } = this.parts;
    const { running, transfers } = invocation;
    const halt = new Halt();
    running.set(request.id, halt);
    invocation.remember(hook.spec, call, call.fields);
    const outcome = await runner.run({ hook, call, trace: request.trace, deadline: request.deadlineMs }, halt);
    running.delete(request.id);
    if (!outcome || halt.halted) return;
    if ('changes' in outcome) invocation.remember(hook.spec, call, outcome.changes);

    const base = invocation.baseOfReply(request, call);
    const reply = encodeOutcome(outcome, base);
    invocation.keepReply(request, base);
    if (reply.length <= connection.pieceBytes) respond(reply);
    else if (reply.length <= MAX_ENVELOPE_BYTES) respond(transfers.park(request.id, reply));
    else respond({ $case: 'failure', value: envelopeTooLarge(reply.length) });
  }
}

function replyTo(error: unknown): ReplyKind {
  if (error instanceof TooManyValues) return { $case: 'failure', value: tooManyValues(error) };
  const problem = error instanceof InvalidValue ? error.message : 'it could not be handled';
  const detail = `could not read the agent's request: ${problem}. Check that both run a matching hookbus.`;
  return { $case: 'failure', value: { code: 'invalid', detail } };
}

function encodeOutcome(outcome: Outcome, base: ReplyBase): Uint8Array {
  try {
    return encodeReply(toReply(outcome, base));
  } catch {
    // What a hook wrote is valid, so it can only be past the longest string or buffer there is.
    const detail = 'wrote far more than the bus carries. Pass large data by a link or a key.';
    return encodeReply({ $case: 'failure', value: { code: 'too_large', detail } });
  }
}
