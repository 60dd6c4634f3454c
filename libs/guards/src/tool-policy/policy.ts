import { z } from 'zod';
import { approverSchema, whenSchema } from './condition.js';

const effectSchema = z.enum(['allow', 'deny', 'ask']);

/** Only what a tool's name can hold, so that "a, b" is an error and not a glob that never matches. */
const globSchema = z
  .string()
  .regex(/^[\w*-]+$/, 'expected one tool name of letters, digits, "_" and "-", with * for any text');

const ruleSchema = z
  .strictObject({
    name: z.string().min(1),
    tools: z.preprocess(
      (given: string | readonly string[]) => (typeof given === 'string' ? [given] : given),
      z.array(globSchema, 'expected a tool name or a list of them, or "*" for all').min(1),
    ),
    when: whenSchema.optional(),
    effect: effectSchema,
    /** What the model is told of a refusal, or the person of a question. */
    reason: z.string().min(1).optional(),
    /** Who may approve. By default anyone who can resume the conversation. */
    approver: approverSchema.optional(),
  })
  .refine(({ effect, approver }) => !approver || effect === 'ask', {
    path: ['approver'],
    error: 'only a rule whose effect is "ask" has an approver',
  })
  .transform((rule) => ({ ...rule, pattern: new RegExp(`^(?:${rule.tools.join('|').replaceAll('*', '.*')})$`, 's') }));

export type ToolRule = z.input<typeof ruleSchema>;
export type Rule = z.output<typeof ruleSchema>;

export const policySchema = z.strictObject({
  /** The first that matches decides. */
  rules: z
    .array(ruleSchema)
    .superRefine(checkOrder, { when: ({ issues }) => issues.length === 0 })
    .readonly(),
  /** For a call that no rule matches. */
  default: effectSchema.default('deny'),
});

export type Policy = z.output<typeof policySchema>;

function checkOrder(rules: Rule[], context: z.RefinementCtx): void {
  for (const [index, { name, tools }] of rules.entries()) {
    const earlier = rules.slice(0, index);
    const report = (path: PropertyKey[], message: string) =>
      context.addIssue({ code: 'custom', path: [index, ...path], message });
    if (earlier.some((rule) => rule.name === name)) report(['name'], `two rules are named "${name}". Rename one`);
    for (const glob of tools) {
      const cover = earlier.find(({ when, pattern }) => !when && pattern.test(glob));
      if (cover)
        report(['tools'], `"${glob}" never gets here, as the rule "${cover.name}" decides first. Reorder them`);
    }
  }
}
