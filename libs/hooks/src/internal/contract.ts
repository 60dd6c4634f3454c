/** `hookbus/internal/contract`: how a hook is described and called and what it answers, wherever it runs. */

export { hasExpired, isYes, NOT_APPROVED, openQuestions, passedOverNo } from '../answers.js';
export {
  type CachingSession,
  type ClaimedSession,
  lendSession,
  type SessionChange,
  sessionBehind,
  withCopies,
} from '../claimed-session.js';
export {
  type ConversationIdentity,
  conversationOf,
  identifyConversation,
  identityHeldBy,
} from '../conversation-identity.js';
export { withDeadline } from '../deadline.js';
export { decide, decisionOf, isSet, standingVeto } from '../decide.js';
export { FAILURE_CODES, type Failure, invalidChange } from '../errors.js';
export { evidenceSchema } from '../events/decision.js';
export { addUsage } from '../events/results.js';
export { Halt, outOfTime } from '../halt.js';
export type { Hook, HookCall, HookSource, OpenHooks, Outcome, Tap, Verdict } from '../hook.js';
export { asLabel, namedAttributes } from '../named-attributes.js';
export { noteOrigin, originOf } from '../origin.js';
export { builtIn, isIdle, type OwnInvocation } from '../registry/built-in.js';
export { agentNamesOf, matches } from '../registry/globs.js';
export type { Registered } from '../registry/registry.js';
export { type Relay, relayed } from '../registry/relayed.js';
export { DEFAULT_SETTINGS, type HookSpec, optionsSchema, specSchema } from '../registry/spec.js';
