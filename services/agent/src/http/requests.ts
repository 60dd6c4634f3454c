import type { IncomingMessage, ServerResponse } from 'node:http';
import type { ContentBlock } from 'hookbus';
import { tooManyValues } from 'hookbus/internal/serving';
import { receiveJsonText } from 'hookbus/internal/serving/http';
import {
  assertFits,
  type Fields,
  fromPlainJson,
  InvalidValue,
  isPlainObject,
  TooManyValues,
} from 'hookbus/internal/values';
import { z } from 'zod';
import type * as api from '../methods/api.js';
import { invalid, MAX_REQUEST_BYTES } from '../methods/requests.js';

/** A request, with its URL taken apart. */
export interface Target {
  readonly request: IncomingMessage;
  readonly response: ServerResponse;
  readonly query: string;
  /** The session id in the path. */
  readonly encodedId: string;
}

/** Strict, because a misspelt `sessionId` would start a new conversation in silence. */
function fields<Shape extends z.ZodRawShape>(shape: Shape, advice = '') {
  const known = Object.keys(shape).join(', ') || 'none';
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `it has the unknown field ${JSON.stringify(issue.keys[0]?.slice(0, 64))}. Its fields are: ${known}${advice}`
        : 'expected a JSON object',
  });
}

// What lists and objects hold is for the agent to check. JavaScript callers often write null for a field that is not set.
const text = z.string().nullish();
const object = z.custom<Fields>(isPlainObject, 'expected an object').nullish();
// As in gRPC, so that a guard sees the same attributes whichever way a call came.
const attributes = z
  .custom<Fields>(
    (value) => isPlainObject(value) && Object.values(value).every((field) => typeof field === 'string'),
    'expected an object whose values are strings',
  )
  .nullish();
const list = z.custom<ContentBlock[]>(Array.isArray, 'expected a list').nullish();
const HOW_TO_STREAM = '. To stream, send the header "accept: text/event-stream"';

const invokeBody = fields({ prompt: text, content: list, sessionId: text, attributes }, HOW_TO_STREAM);
const resumeBody = fields({ sessionId: text, answers: object, attributes }, HOW_TO_STREAM);
const flag = z.enum(['true', 'false']).optional();
const getQuery = fields({ omitTranscript: flag });
const listQuery = fields({
  pageSize: z.string().regex(/^\d+$/, 'expected a whole number').optional(),
  pageToken: text,
  pausedOnly: flag,
});
const noQuery = fields({});

export async function readInvoke(target: Target): Promise<api.InvokeRequest> {
  const { prompt, content, sessionId, attributes } = await readBody(target, invokeBody);
  return { prompt: prompt ?? '', content: content ?? [], sessionId: sessionId ?? '', attributes: attributes ?? {} };
}

export async function readResume(target: Target): Promise<api.ResumeRequest> {
  const { sessionId, answers, attributes } = await readBody(target, resumeBody);
  return { sessionId: sessionId ?? '', answers: answers ?? {}, attributes: attributes ?? {} };
}

export function readGet(target: Target): api.GetSessionRequest {
  return { sessionId: readId(target), omitTranscript: readQuery(target, getQuery).omitTranscript === 'true' };
}

export function readList(target: Target): api.ListSessionsRequest {
  const { pageSize, pageToken, pausedOnly } = readQuery(target, listQuery);
  return { pageSize: Number(pageSize ?? 0), pageToken: pageToken ?? '', pausedOnly: pausedOnly === 'true' };
}

export function readDelete(target: Target): api.DeleteSessionRequest {
  readQuery(target, noQuery);
  return { sessionId: readId(target) };
}

function readId({ encodedId }: Target): string {
  try {
    return decodeURIComponent(encodedId);
  } catch {
    throw invalid('The session id in the path is not percent-encoded UTF-8. Encode it as encodeURIComponent does.');
  }
}

function readQuery<T>({ query }: Target, schema: z.ZodType<T>): T {
  return checked('query', schema, () => Object.fromEntries(new URLSearchParams(query)));
}

async function readBody<T>(target: Target, schema: z.ZodType<T>): Promise<T> {
  readQuery(target, noQuery);
  const body = await receiveJsonText(target.request, target.response, MAX_REQUEST_BYTES);
  return checked('body', schema, () => fromPlainJson(body));
}

function checked<T>(part: string, schema: z.ZodType<T>, read: () => unknown): T {
  try {
    const value = read();
    assertFits(schema, value);
    return value;
  } catch (error) {
    if (error instanceof TooManyValues) throw tooManyValues();
    throw error instanceof InvalidValue ? invalid(`The request's ${part} can't be used: ${error.message}.`) : error;
  }
}
