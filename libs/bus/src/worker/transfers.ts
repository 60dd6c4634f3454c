import { type Fetch, type Piece, Refusal } from 'hookbus/proto/bus';
import { Activity } from '../activity.js';
import { MAX_ENVELOPE_BYTES, type ReplyKind } from '../wire/envelopes.js';

/** What a replica holds for the transfers of all its leases. */
export class TransferBudget {
  readonly transfers = new Activity();
  #bytes = 0;

  take(bytes: number): boolean {
    if (this.#bytes + bytes > 4 * MAX_ENVELOPE_BYTES) return false;
    this.#bytes += bytes;
    this.transfers.begin();
    return true;
  }

  give(bytes: number): void {
    this.#bytes -= bytes;
    this.transfers.end();
  }
}

interface Buffered {
  readonly bytes: Uint8Array;
  /** How much has arrived, or has been fetched. */
  done: number;
}

/** By call, one lease's requests that are arriving in pieces, and replies that are leaving so. */
export class Transfers {
  readonly #arriving = new Map<number, Buffered>();
  readonly #parked = new Map<number, Buffered>();

  constructor(private readonly budget: TransferBudget) {}

  /** The whole request after its last piece, and otherwise the reply to this piece. */
  receive({ call, offset, size, data }: Piece): Uint8Array | ReplyKind {
    if (offset === 0) {
      this.drop(call);
      if (size > MAX_ENVELOPE_BYTES || !this.budget.take(size)) return refusal(Refusal.REFUSAL_FULL);
      this.#arriving.set(call, { bytes: Buffer.allocUnsafe(size), done: 0 });
    }
    const request = this.#arriving.get(call);
    if (request?.done !== offset || offset + data.length > request.bytes.length) {
      this.drop(call);
      return refusal(Refusal.REFUSAL_RESEND);
    }
    request.bytes.set(data, offset);
    request.done += data.length;
    if (request.done < request.bytes.length) return { $case: 'received', value: {} };
    this.drop(call);
    return request.bytes;
  }

  /** Returns what to send in place of a large reply. */
  park(call: number, bytes: Uint8Array): ReplyKind {
    this.drop(call);
    if (!this.budget.take(bytes.length)) return refusal(Refusal.REFUSAL_FULL);
    this.#parked.set(call, { bytes, done: 0 });
    return { $case: 'parkedSize', value: bytes.length };
  }

  fetch({ call, offset, length }: Fetch): ReplyKind {
    const reply = this.#parked.get(call);
    if (!reply) return refusal(Refusal.REFUSAL_RESEND);
    const piece = reply.bytes.subarray(offset, offset + length);
    reply.done += piece.length;
    if (reply.done >= reply.bytes.length) this.drop(call);
    return { $case: 'piece', value: piece };
  }

  drop(call: number): void {
    for (const transfers of [this.#arriving, this.#parked]) {
      const held = transfers.get(call);
      if (held) this.budget.give(held.bytes.length);
      transfers.delete(call);
    }
  }

  dropAll(): void {
    for (const call of [...this.#arriving.keys(), ...this.#parked.keys()]) this.drop(call);
  }
}

export function refusal(value: Refusal): ReplyKind {
  return { $case: 'refusal', value };
}
