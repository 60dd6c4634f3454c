/** `hookbus/internal/sessions`: conversations that are stored in JetStream. */

export { hasAttributes, namesAnother } from './attributes.js';
export type { SessionPage } from './listing.js';
export { SessionError, type SessionErrorCode } from './session-error.js';
export { type SessionKey, Sessions, type StoredSession } from './sessions.js';
export type { SessionSummary } from './summaries.js';
