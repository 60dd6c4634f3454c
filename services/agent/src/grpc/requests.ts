import { fromWireBlock, readJson } from 'hookbus/internal/rpc/content';
import { InvalidValue } from 'hookbus/internal/values';
import type * as wire from 'hookbus/proto/agent';
import type { InvokeRequest, ResumeRequest } from '../methods/api.js';
import { invalid } from '../methods/requests.js';

export function fromWireInvoke(request: wire.InvokeRequest): InvokeRequest {
  return { ...request, content: asInput(() => request.content.map(fromWireBlock)) };
}

export function fromWireResume(request: wire.ResumeRequest): ResumeRequest {
  const byId = new Map<string, unknown>();
  for (const [index, { interruptId, value }] of request.answers.entries()) {
    const what = `Answer ${index + 1}`;
    if (!value) throw invalid(`${what} is empty. Set its text or json.`);
    if (byId.has(interruptId)) throw invalid(`${what} is the second for its interrupt. Give one for each.`);
    byId.set(interruptId, value.$case === 'text' ? value.value : asInput(() => readJson(what, value.value)));
  }
  return { ...request, answers: Object.fromEntries(byId) };
}

function asInput<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InvalidValue ? invalid(error.message) : error;
  }
}
