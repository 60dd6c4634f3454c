/** `hookbus/guards`: ready-made providers, for an agent's `hooks` or a worker's default export. */

export { AuditLog, type AuditLogOptions } from './audit-log/audit-log.js';
export { BedrockGuardrail, type BedrockGuardrailOptions } from './bedrock-guardrail/bedrock-guardrail.js';
export { DecisionLog, type DecisionLogOptions } from './decision-log/decision-log.js';
export type { Finding } from './detection/finding.js';
export type { Detector } from './detection/options.js';
export { RateLimit, type RateLimitOptions } from './limits/rate-limit.js';
export { TokenBudget, type TokenBudgetOptions } from './limits/token-budget.js';
export { Pseudonymizer, type PseudonymizerOptions } from './pseudonymizer/pseudonymizer.js';
export { Redactor, type RedactorOptions } from './redactor/redactor.js';
export type { ApprovalFacts, CallFacts } from './tool-policy/condition.js';
export type { ToolRule } from './tool-policy/policy.js';
export { ToolPolicy, type ToolPolicyOptions } from './tool-policy/tool-policy.js';
