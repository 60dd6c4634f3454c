import { once } from 'node:events';
import { request as plainRequest } from 'node:http';
import { request as tlsRequest } from 'node:https';
import { text as readAll } from 'node:stream/consumers';

export const JSON_BODY = { 'content-type': 'application/json' };
export const STREAM = { ...JSON_BODY, accept: 'text/event-stream' };

/** Unlike fetch, it sends any header, such as `host`, and a path as it is. Resolves once the response has begun. */
export async function open(url, path, { body, ...options }: any = {}) {
  const request = (url.startsWith('https') ? tlsRequest : plainRequest)(url, { path, agent: false, ...options });
  const [response] = await once(request.end(body), 'response');
  return response;
}

/** A whole response, with its body as `json` or as `events`. */
export async function read(response) {
  const { statusCode: status, headers } = response;
  const text = await readAll(response);
  const json = headers['content-type'] === 'application/json' ? JSON.parse(text) : undefined;
  const events = [...text.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
  return { status, headers, text, json, events, outcome: `${status} ${json?.error?.code ?? ''}`.trim() };
}

export function httpClient(url, { headers: always = {}, ...tls } = {}) {
  const send = async (method, path, { headers = {}, body }: any = {}) =>
    read(await open(url, path, { method, body, headers: { ...always, ...headers }, ...tls }));
  const post = (path, request, headers) => send('POST', path, { headers, body: JSON.stringify(request) });
  const session = (id) => `/v1/sessions/${encodeURIComponent(id)}`;
  return {
    send,
    invoke: (request, headers = {}) => post('/v1/invoke', request, { ...JSON_BODY, ...headers }),
    stream: (request) => post('/v1/invoke', request, STREAM),
    resume: (request, headers = JSON_BODY) => post('/v1/resume', request, headers),
    get: (id, query = '') => send('GET', session(id) + query),
    list: (query = '') => send('GET', `/v1/sessions${query}`),
    delete: (id) => send('DELETE', session(id)),
    health: () => send('GET', '/v1/health'),
  };
}
