/** `hookbus/internal/approvals`: judging tool calls, and the pauses in which a person is asked. */

export { Approvals } from '../approvals/approvals.js';
export { IDENTITY_ATTRIBUTE, resumedContext } from '../approvals/caller.js';
export { type JudgedCall, judgeBatch, judgeCall } from '../approvals/judge-tools.js';
export { type ParsedInput, type ParseInput, ToolInputError } from '../approvals/tool-input.js';
