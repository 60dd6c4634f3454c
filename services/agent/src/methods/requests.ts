import type { ContentBlock } from 'hookbus';
import { AgentError } from 'hookbus/agent';
import { type Fields } from 'hookbus/internal/values';
import type { InvokeRequest } from './api.js';

/** Room for a prompt of 32 MiB whose bytes are in base64. */
export const MAX_REQUEST_BYTES = 48 * 1024 * 1024;
const MAX_SESSION_ID_LENGTH = 512;

export function readSessionId(sessionId: string): string {
  if (sessionId === '') throw invalid('The request names no conversation. Give a session id.');
  if (sessionId.length > MAX_SESSION_ID_LENGTH) {
    throw invalid(`The session id has ${sessionId.length} characters. Use at most ${MAX_SESSION_ID_LENGTH}.`);
  }
  // UTF-8 puts U+FFFD in place of bad bytes and of half a surrogate pair, so two such ids could name one conversation.
  if (/[\uFFFD\p{Surrogate}]/u.test(sessionId)) {
    throw invalid('The session id is not valid UTF-8, or holds U+FFFD. Use another.');
  }
  return sessionId;
}

export function readPrompt({ prompt, content }: InvokeRequest): ContentBlock[] {
  if (prompt === '' && content.length === 0) throw invalid('The prompt is empty. Set prompt or content.');
  return [...(prompt === '' ? [] : [{ text: prompt }]), ...content];
}

/** The agent checks their values and their size. */
export function readAttributes(attributes: Fields): Fields {
  if (Object.keys(attributes).some((key) => key.startsWith('hookbus.'))) {
    throw invalid('Attributes that start with "hookbus." are set by the service. Use another name.');
  }
  return attributes;
}

export function readAnswers(answers: Fields): Fields {
  if (Object.keys(answers).length === 0) throw invalid('The request has no answers. Give one for each interrupt.');
  return answers;
}

export function invalid(message: string): AgentError {
  return new AgentError('invalid_input', message);
}
