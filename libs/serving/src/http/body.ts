import { isUtf8 } from 'node:buffer';
import type { IncomingMessage, ServerResponse } from 'node:http';
import readRawBody, { type RawBodyError } from 'raw-body';
import { hungUp, Refusal } from '../calls/failures.js';

/** A body that is declared as JSON, not yet parsed. */
export async function receiveJsonText(
  request: IncomingMessage,
  response: ServerResponse,
  maxBytes: number,
): Promise<string> {
  const bytes = await receive(request, response, maxBytes);
  if (!isUtf8(bytes))
    throw new Refusal('invalid_input', "The request's body is not UTF-8. Save or send it in that encoding.");
  // Some editors start a file with a byte order mark.
  return bytes.toString().replace(/^\uFEFF/, '');
}

async function receive(request: IncomingMessage, response: ServerResponse, maxBytes: number): Promise<Buffer> {
  const { 'content-type': type = '', 'content-encoding': encoding = 'identity', expect } = request.headers;
  // No form can send this type, and no page can without the browser asking first.
  if (!/^application\/json\s*(;|$)/i.test(type)) {
    throw new Refusal(
      'media_type',
      'The body must be JSON. Send "content-type: application/json", as curl --json does.',
    );
  }
  if (encoding !== 'identity') throw new Refusal('media_type', 'The body is compressed. Send it as it is.');
  if (Number(request.headers['content-length']) > maxBytes) throw tooLarge(maxBytes);
  if (expect) response.writeContinue();
  return readRawBody(request, { limit: maxBytes }).catch((error: RawBodyError) => {
    // Many clients read no answer until they have sent everything, so the rest is read and dropped.
    request.resume();
    throw error.type === 'entity.too.large' ? tooLarge(maxBytes) : hungUp();
  });
}

function tooLarge(maxBytes: number): Refusal {
  const message = `The request is larger than ${maxBytes / 2 ** 20} MiB. Pass large data by a link or a key.`;
  return new Refusal('too_large', message);
}
