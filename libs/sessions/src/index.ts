/** `hookbus/internal/sessions`: conversations that are stored in JetStream. */

export { SessionError, type SessionErrorCode } from './session-error.js';
export { type SessionKey, type SessionPage, type SessionSummary, Sessions, type StoredSession } from './sessions.js';
