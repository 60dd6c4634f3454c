import { matches } from 'hookbus/internal/contract';
import { z } from 'zod';
import { approverSchema, whenSchema } from './condition.js';

const effectSchema = z.enum(['allow', 'deny', 'ask']);

/** Only what a tool's name can hold, so that "a, b" is an error and not a glob that never matches. */
const globSchema = z
  .string()
  .regex(/^[\w*-]+$/, 'expected one tool name of letters, digits, "_" and "-", with * for any text');

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^([1-9]\d*) ?([smhd])$/;
const DURATION_FORM = 'expected a whole number and a unit, such as 90s, 30m, 2h or 7d';

/** A bare number is refused, as its unit would be a guess. */
const durationSchema = z
  .string(DURATION_FORM)
  .regex(DURATION, DURATION_FORM)
  .transform((text) => Number.parseInt(text, 10) * UNIT_MS[text.at(-1) as keyof typeof UNIT_MS])
  .refine((ms) => ms <= 365 * UNIT_MS.d, 'expected at most 365d');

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
    /** How long the question stays open, such as `2h`. By default for good. */
    expires: durationSchema.optional(),
  })
  .superRefine((rule, context) => {
    for (const key of ['approver', 'expires'] as const) {
      if (rule[key] === undefined || rule.effect === 'ask') continue;
      context.addIssue({ code: 'custom', path: [key], message: 'only a rule whose effect is "ask" has this key' });
    }
  });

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
      const cover = earlier.find((rule) => !rule.when && matches(rule.tools, [glob]));
      if (cover)
        report(['tools'], `"${glob}" never gets here, as the rule "${cover.name}" decides first. Reorder them`);
    }
  }
}
