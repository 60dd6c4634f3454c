import { Metadata, type StatusObject, status } from '@grpc/grpc-js';
import type { Failure } from '../calls/failures.js';

/** Percent-encoding triples these, and many clients drop trailers of more than 8 KiB. */
const MAX_MESSAGE_BYTES = 1200;
const MAX_TRAILER_BYTES = 128;

export function toStatus({ grpcStatus, message, kind }: Failure): StatusObject {
  const metadata = new Metadata();
  for (const [key, value] of Object.entries(kind)) {
    if (value) metadata.set(`hookbus-${key}`, encodeURIComponent(shorten(value, MAX_TRAILER_BYTES)));
  }
  return { code: status[grpcStatus], details: shorten(message, MAX_MESSAGE_BYTES), metadata };
}

/** Going through UTF-8 also mends broken surrogate pairs, on which percent-encoding throws. */
function shorten(text: string, maxBytes: number): string {
  const bytes = Buffer.alloc(maxBytes);
  const { read, written } = new TextEncoder().encodeInto(text, bytes);
  return bytes.toString('utf8', 0, written) + (read < text.length ? '…' : '');
}
