import { hash } from 'node:crypto';
import { encodeJson } from 'hookbus/internal/values';
import { attaching } from './content.js';

/** 192 bits, so that nobody can make two messages with one name and have a guard shown the harmless one. */
export const DIGEST_LENGTH = 32;

const stored = new WeakMap<object, string>();

/** The name of a stored message. It is remembered by identity, so the message must never be edited in place. */
export function digestOf(message: object): string {
  const digest = stored.get(message) ?? digestAndJson(message).digest;
  stored.set(message, digest);
  return digest;
}

/** Spares hashing a message that was stored with what `digestOf` gave for it. */
export function primeDigest(message: object, digest: string): void {
  stored.set(message, digest);
}

export function storedDigestOf(value: unknown): string | undefined {
  return stored.get(value as object);
}

/** Hashing needs a value's JSON, which can then be sent too, unless the value has attachments. */
export function digestAndJson(value: unknown, nameBytes = digestOfBytes): { digest: string; json: Buffer | undefined } {
  const attachments: string[] = [];
  const outside = attaching((bytes) => attachments.push(nameBytes(bytes)));
  const text = encodeJson(value, outside);
  if (attachments.length > 0) return { digest: sha256([text, ...attachments].join('\n')), json: undefined };
  const json = Buffer.from(text);
  return { digest: sha256(json), json };
}

/** The mark keeps bytes apart from a value whose JSON they spell. */
export function digestOfBytes(bytes: Uint8Array): string {
  return `~${sha256(bytes)}`;
}

/** Names a session to replicas without giving its id away. */
export function digestOfSession({ agent, sessionId }: { readonly agent: string; readonly sessionId: string }): string {
  return sha256(JSON.stringify([agent, sessionId]));
}

function sha256(data: string | Uint8Array): string {
  return hash('sha256', data, 'base64url').slice(0, DIGEST_LENGTH);
}
