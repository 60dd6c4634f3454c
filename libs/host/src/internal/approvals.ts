/** `hookbus/internal/approvals`: judging tool calls, and the pauses in which a person is asked. */

export { Approvals } from '../approvals/approvals.js';
export { IDENTITY_ATTRIBUTE } from '../approvals/caller.js';
