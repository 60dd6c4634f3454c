import type { ApplyGuardrailResponse } from '@aws-sdk/client-bedrock-runtime';

/** The reason for a block, or the texts with what the guardrail masked in them. */
export type Verdict = { readonly blocked: string } | { readonly texts: readonly string[] };

const BLOCKED = 'This content is not allowed.';

/** Throws for a response that says neither yes nor no. */
export function readVerdict(
  { action, assessments, outputs = [] }: ApplyGuardrailResponse,
  texts: readonly string[],
): Verdict {
  if (action === 'NONE') return { texts };
  if (action !== 'GUARDRAIL_INTERVENED') throw new Error(`its answer has the unknown action ${String(action)}`);

  // Blocking and masking are both "intervened". Only the findings tell them apart.
  const actions = actionsIn(assessments);
  if (actions.includes('BLOCKED')) return { blocked: outputs[0]?.text || BLOCKED };
  if (!actions.includes('ANONYMIZED')) return { blocked: BLOCKED };
  const masked = outputs.flatMap(({ text }) => text ?? []);
  if (masked.length !== texts.length) throw new Error(`it returned ${masked.length} masked texts for ${texts.length}`);
  return { texts: masked };
}

/** At any depth, so that a kind of policy that AWS adds later counts too. */
function actionsIn(value: unknown): unknown[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]: [string, unknown]) =>
    key === 'action' ? [item] : actionsIn(item),
  );
}
