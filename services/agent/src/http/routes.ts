import type { IncomingMessage, ServerResponse } from 'node:http';
import { untilAborted } from 'hookbus/internal/async';
import { type Method, Refusal, type Reply } from 'hookbus/internal/serving';
import { httpCall, sendJson } from 'hookbus/internal/serving/http';
import type { Service } from '../service.js';
import { eventStream } from './event-stream.js';
import { emptyReply, jsonReply, resultReply, sessionReply } from './replies.js';
import { readDelete, readGet, readInvoke, readList, readResume, type Target } from './requests.js';

const PATHS = '/v1/invoke, /v1/resume, /v1/sessions, /v1/sessions/ID and /v1/health';

/** Throws if the request names no method, or its caller is not known. */
export function route(service: Service, request: IncomingMessage, response: ServerResponse): void {
  const { api } = service;
  // `URL` would drop a session id such as "%2E%2E" from the path.
  const [, path = '', query = ''] = /^([^?]*)\??(.*)$/s.exec(request.url ?? '') ?? [];
  const [, encodedId] = /^\/v1\/sessions\/([^/]+)$/.exec(path) ?? [];
  const target: Target = { request, response, query, encodedId: encodedId ?? '' };

  function call<Request, Response>(
    name: string,
    read: (target: Target) => Request | Promise<Request>,
    method: Method<Request, Response>,
    replyOn: (response: ServerResponse) => Reply<Response>,
  ): void {
    service.calls.handle(httpCall(service.access, name, request, replyOn(response)), async (caller) =>
      method(await untilAborted(caller.signal, Promise.resolve(read(target))), caller),
    );
  }

  const runReply = /\btext\/event-stream\b/i.test(request.headers.accept ?? '') ? eventStream : resultReply;
  switch (encodedId ? '/v1/sessions/ID' : path) {
    case '/v1/invoke':
      return byMethod(target, { POST: () => call('Invoke', readInvoke, api.invoke, runReply) });
    case '/v1/resume':
      return byMethod(target, { POST: () => call('Resume', readResume, api.resume, runReply) });
    case '/v1/sessions':
      return byMethod(target, { GET: () => call('ListSessions', readList, api.listSessions, jsonReply) });
    case '/v1/sessions/ID':
      return byMethod(target, {
        GET: () => call('GetSession', readGet, api.getSession, sessionReply),
        DELETE: () => call('DeleteSession', readDelete, api.deleteSession, emptyReply),
      });
    case '/v1/health': {
      // Many monitors, and `wget --spider`, ask with HEAD.
      const health = () => sendHealth(response, service.isReady());
      return byMethod(target, { GET: health, HEAD: health });
    }
    default:
      throw new Refusal('unknown_path', `There is no such path. This port serves ${PATHS}.`);
  }
}

function byMethod({ request, response }: Target, handlers: Record<string, () => void>): void {
  const handler = handlers[request.method ?? ''];
  if (handler) return handler();
  const allowed = Object.keys(handlers);
  response.setHeader('allow', allowed.join(', '));
  throw new Refusal('wrong_method', `This path doesn't take ${request.method}. Use ${allowed.join(' or ')}.`);
}

function sendHealth(response: ServerResponse, ready: boolean): void {
  sendJson(response, ready ? 200 : 503, { status: ready ? 'SERVING' : 'NOT_SERVING' });
}
