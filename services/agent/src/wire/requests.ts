import type { ContentBlock } from 'hookbus';
import { AgentError } from 'hookbus/agent';
import { fromWireBlock, readJson } from 'hookbus/internal/rpc/content';
import type { Fields } from 'hookbus/internal/values';
import type { Answer, InvokeRequest } from 'hookbus/proto/agent';

const MAX_SESSION_ID_LENGTH = 512;

export function readSessionId(sessionId: string): string {
  if (sessionId === '') throw invalid('The request names no conversation. Set session_id.');
  if (sessionId.length > MAX_SESSION_ID_LENGTH) {
    throw invalid(`The session id has ${sessionId.length} characters. Use at most ${MAX_SESSION_ID_LENGTH}.`);
  }
  // Decoding puts this character in place of any bad bytes, so two such ids could name one conversation.
  if (sessionId.includes('\uFFFD')) throw invalid('The session id is not valid UTF-8, or holds U+FFFD. Use another.');
  return sessionId;
}

export function readPrompt({ prompt, content }: InvokeRequest): ContentBlock[] {
  if (prompt === '' && content.length === 0) throw invalid('The prompt is empty. Set prompt or content.');
  return [...(prompt === '' ? [] : [{ text: prompt }]), ...content.map(fromWireBlock)];
}

export function readAttributes(attributes: Record<string, string>): Record<string, string> {
  if (Object.keys(attributes).some((key) => key.startsWith('hookbus.'))) {
    throw invalid('Attributes that start with "hookbus." are set by the service. Use another name.');
  }
  return attributes;
}

export function readAnswers(answers: readonly Answer[]): Fields {
  if (answers.length === 0) throw invalid('The request has no answers. Give one for each interrupt.');
  const byId = new Map<string, unknown>();
  for (const [index, { interruptId, value }] of answers.entries()) {
    const what = `Answer ${index + 1}`;
    if (!value) throw invalid(`${what} is empty. Set its text or json.`);
    if (byId.has(interruptId)) throw invalid(`${what} is the second for its interrupt. Give one for each.`);
    byId.set(interruptId, value.$case === 'text' ? value.value : readJson(what, value.value));
  }
  return Object.fromEntries(byId);
}

function invalid(message: string): AgentError {
  return new AgentError('invalid_input', message);
}
