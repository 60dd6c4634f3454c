/** `hookbus/internal/serving`: what every port shares, whatever it speaks. It loads no server. */

export { type Caller, Calls, type Method, type Reply } from './calls/calls.js';
export { type Failure, holdsNoContent, hungUp, Refusal, toFailure, tooManyValues, Withheld } from './calls/failures.js';
export { STALL_MS } from './calls/outbox.js';
export type { Listener } from './listener.js';
export { type Access, type AccessOptions, readAccess } from './security/access.js';
export { checkSecurity, identitySchema, portSchema, type SecurityOptions, securityShape } from './security/options.js';
export { readOrigin } from './security/origins.js';
export { shutDown } from './shut-down.js';
