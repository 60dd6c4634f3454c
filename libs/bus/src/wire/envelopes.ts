import { MAX_EVENT_BYTES } from 'hookbus/host';
import { Reply, Request } from 'hookbus/proto/bus';

export type RequestKind = NonNullable<Request['kind']>;
export type ReplyKind = NonNullable<Reply['kind']>;

/** The most that a request or a reply may take up: an event at its limit, with room for `history` and escapes. */
export const MAX_ENVELOPE_BYTES = 3 * MAX_EVENT_BYTES;

export function encodeRequest(lease: string, kind: RequestKind): Uint8Array {
  return Request.encode({ lease, kind }).finish();
}

export function encodeReply(kind: ReplyKind): Uint8Array {
  return Reply.encode({ kind }).finish();
}

export function decodeReply(bytes: Uint8Array): ReplyKind | undefined {
  return tryDecode(Reply, bytes)?.kind;
}

/** Nothing, if the bytes are not such a message. */
export function tryDecode<T>(type: { decode(bytes: Uint8Array): T }, bytes: Uint8Array): T | undefined {
  try {
    return type.decode(bytes);
  } catch {
    return undefined;
  }
}
