import type { ServerResponse } from 'node:http';
import type { Reply } from 'hookbus/internal/serving';
import { sendFailure, sendJson, toJson } from 'hookbus/internal/serving/http';
import type { Question, RunEvent, Session, SessionPart } from '../methods/api.js';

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
    response.writeHead(200, { 'content-type': 'application/json' });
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
