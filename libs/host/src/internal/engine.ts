/** `hookbus/internal/engine`: the engine without the checks of `Host`, for our own hosts, which check their input. */

export { DEFAULT_MAX_FOLLOW_UPS } from '../engine/follow-up.js';
export { Invocation } from '../engine/invocation.js';
export { readReply } from '../engine/model-reply.js';
export type { OwnStart, Settings } from '../engine/settings.js';
export { outOfOrder } from '../engine/state.js';
export { NO_RESULT } from '../engine/tool-results.js';
export * from '../host-options.js';
export * from '../input.js';
