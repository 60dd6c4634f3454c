import { decodeReply, encodeRequest, type RequestKind } from '../wire/envelopes.js';
import type { Answer, Exchange } from './exchange.js';

/** Unlimited pieces to a blocked replica would hold up everything else on the connection. */
const PIECES_IN_FLIGHT = 3;

export interface Transfer {
  readonly exchange: Exchange;
  readonly lease: string;
  readonly pieceBytes: number;
}

/** Sends a large request. Resolves once its last piece has left, with the promise of its answer. */
export async function upload(transfer: Transfer, request: Uint8Array): Promise<{ answer: Promise<Answer> }> {
  const { exchange, pieceBytes } = transfer;
  const inFlight: Promise<Answer>[] = [];
  for (let offset = 0; ; offset += pieceBytes) {
    const isLast = offset + pieceBytes >= request.length;
    while (inFlight.length >= (isLast ? 1 : PIECES_IN_FLIGHT)) {
      const answer = await inFlight.shift();
      if (typeof answer !== 'object' || answer.$case !== 'received') return { answer: Promise.resolve(answer) };
    }
    const data = request.subarray(offset, offset + pieceBytes);
    const answer = send(transfer, {
      $case: 'piece',
      value: { call: exchange.call, offset, size: request.length, data },
    });
    if (isLast) return { answer };
    inFlight.push(answer);
  }
}

/** Fetches a reply that the replica has parked. */
export async function download(transfer: Transfer, size: number): Promise<Answer> {
  const { exchange, pieceBytes } = transfer;
  const inFlight: Promise<Answer>[] = [];
  const pieces: Uint8Array[] = [];
  for (let offset = 0; offset < size || inFlight.length > 0; offset += pieceBytes) {
    if (offset < size)
      inFlight.push(send(transfer, { $case: 'fetch', value: { call: exchange.call, offset, length: pieceBytes } }));
    if (offset < size && inFlight.length < PIECES_IN_FLIGHT) continue;
    const answer = await inFlight.shift();
    if (typeof answer !== 'object' || answer.$case !== 'piece') return answer;
    pieces.push(answer.value);
  }
  const reply = Buffer.concat(pieces);
  return reply.length === size ? decodeReply(reply) : undefined;
}

function send({ exchange, lease }: Transfer, kind: RequestKind): Promise<Answer> {
  return exchange.send(encodeRequest(lease, kind));
}
