import type { ServerResponse } from 'node:http';
import { safeLine } from 'hookbus/internal/terminal';
import { toPlainJson } from 'hookbus/internal/values';
import type { Failure } from '../calls/failures.js';

/** On one line for every reader, and harmless in the terminal that curl prints it to. */
export function toJson(value: unknown): string {
  return safeLine(toPlainJson(value));
}

export function sendJson(response: ServerResponse, status: number, value: unknown, sent?: () => void): void {
  const body = Buffer.from(`${toJson(value)}\n`);
  response.writeHead(status, { 'content-type': 'application/json', 'content-length': body.length }).end(body, sent);
}

export function toErrorBody({ kind: { error: name, code, ...culprit }, message }: Failure): object {
  return { name, code, message, ...culprit };
}

/** `sessionId` names a conversation in which the failed call may have stored something. */
export function sendFailure(response: ServerResponse, failure: Failure, sessionId?: string): void {
  // Breaking the connection is then the only way to say that the body is not whole.
  if (response.headersSent) return void response.destroy();
  if (failure.httpStatus === 401) response.setHeader('www-authenticate', 'Bearer');
  sendJson(response, failure.httpStatus, { error: toErrorBody(failure), sessionId });
}
