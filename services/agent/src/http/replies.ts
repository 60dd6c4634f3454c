import type { ServerResponse } from 'node:http';
import { safeLine } from 'hookbus/internal/terminal';
import { toPlainJson } from 'hookbus/internal/values';
import type { Reply } from '../calls/calls.js';
import type { Failure } from '../calls/failures.js';
import type { Question, RunEvent, Session, SessionPart } from '../methods/api.js';

const JSON_TYPE = 'application/json';

/** On one line for every reader, and harmless in the terminal that curl prints it to. */
export function toJson(value: unknown): string {
  return safeLine(toPlainJson(value));
}

export function sendJson(response: ServerResponse, status: number, value: unknown, sent?: () => void): void {
  const body = Buffer.from(`${toJson(value)}\n`);
  response.writeHead(status, { 'content-type': JSON_TYPE, 'content-length': body.length }).end(body, sent);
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

export function emptyReply(response: ServerResponse): Reply<never> {
  return { write() {}, end: () => response.writeHead(204).end(), fail: (failure) => sendFailure(response, failure) };
}

export function jsonReply(response: ServerResponse): Reply<unknown> {
  return {
    write: (value, taken) => sendJson(response, 200, value, taken),
    end() {},
    fail: (failure) => sendFailure(response, failure),
  };
}

/** For a caller that doesn't stream: the result alone, with the id of its conversation. */
export function resultReply(response: ServerResponse): Reply<RunEvent> {
  let sessionId: string | undefined;
  return {
    write(event, taken) {
      if (event.type === 'result') return sendJson(response, 200, { sessionId, ...event.result }, taken);
      if (event.type === 'started' && event.stored) sessionId = event.sessionId;
      taken();
    },
    end() {},
    fail: (failure) => sendFailure(response, failure, sessionId),
  };
}

/** One JSON object, written a message at a time, since a transcript may be longer than a string can be. */
export function sessionReply(response: ServerResponse): Reply<SessionPart> {
  let session: Session | undefined;
  const interrupts: Question[] = [];
  const open = () => {
    response.writeHead(200, { 'content-type': JSON_TYPE });
    return toJson({ ...session, interrupts, transcript: [] }).slice(0, -']}'.length);
  };
  return {
    write(part, taken) {
      if (part.type === 'message') {
        return void response.write((response.headersSent ? ',' : open()) + toJson(part.message), taken);
      }
      if (part.type === 'session') session = part.session;
      else interrupts.push(part.interrupt);
      taken();
    },
    end: () => response.end(`${response.headersSent ? '' : open()}]}\n`),
    fail: (failure) => sendFailure(response, failure),
  };
}
