import type { BeforeToolCallEvent, GuardEvent } from 'hookbus';
import { agentNamesOf, isYes, matches } from 'hookbus/internal/contract';
import { toErrorInfo } from 'hookbus/internal/events';
import type { CallFacts, Condition } from './condition.js';
import type { Policy, Rule } from './policy.js';

type Call = GuardEvent<typeof BeforeToolCallEvent>;
type Ruling = Pick<Rule, 'name' | 'effect' | 'reason' | 'approver' | 'expires'>;

class Undecidable extends Error {}

/** Returns the reason to refuse the call, if there is one. It may pause the run instead. */
export function judge(policy: Policy, event: Call): string | undefined {
  try {
    // A sub-agent's call is also judged as each of its ancestors', so that it can do nothing that they may not.
    const rulings = agentNamesOf(event.context).map((agent) => {
      const facts = factsOf(event, agent);
      const ruling: Ruling = decidingRule(policy.rules, facts) ?? { name: 'default', effect: policy.default };
      return { ruling, facts };
    });
    const denial = rulings.find(({ ruling }) => ruling.effect === 'deny')?.ruling;
    if (denial) return denial.reason ?? `This call to ${event.toolUse.name} is not allowed.`;
    for (const { ruling, facts } of rulings) {
      const refusal = ruling.effect === 'ask' && ask(ruling, facts, event, policy);
      if (refusal) return refusal;
    }
    return undefined;
  } catch (error) {
    if (error instanceof Undecidable) return error.message;
    throw error;
  }
}

/**
 * The first rule that matches. One that matches only in another letter case may be meant for another tool, so it
 * yields to the first that matches exactly, unless that allows the call.
 */
function decidingRule(rules: readonly Rule[], facts: CallFacts): Rule | undefined {
  const firstMatch = (exactCase: boolean) =>
    rules.find(({ name, tools, when }) => matches(tools, [facts.tool], exactCase) && holds(name, when, facts));
  const first = firstMatch(false);
  if (!first || first.effect === 'deny' || matches(first.tools, [facts.tool], true)) return first;
  const exact = firstMatch(true);
  return exact && exact.effect !== 'allow' ? exact : first;
}

function ask(
  { name, reason, approver, expires }: Ruling,
  call: CallFacts,
  event: Call,
  policy: Policy,
): string | undefined {
  const { name: tool, input } = event.toolUse;
  const answer = event.interrupt({
    name,
    reason: { message: reason ?? `Allow this call to ${tool}?`, tool, input, caller: callerShown(event, policy) },
    expiresInMs: expires,
  });
  if (!isYes(answer)) return `This call to ${tool} was not approved.`;
  const facts = Object.assign(call, { approver: event.answeredBy(name) ?? {} });
  return holds(name, approver, facts, 'the approver of the rule')
    ? undefined
    : `This call to ${tool} was answered by someone who may not approve it.`;
}

/** Whoever answers sees who is calling, but not every attribute, as those may hold credentials. */
function callerShown({ context }: Call, { rules }: Policy): CallFacts['attributes'] {
  const named = rules.flatMap(({ when, approver }) => [...(when?.attributes ?? []), ...(approver?.attributes ?? [])]);
  const shown = new Set(['hookbus.identity', ...named]);
  return Object.fromEntries(Object.entries(context.attributes).filter(([name]) => shown.has(name)));
}

function holds<Facts>(rule: string, condition: Condition<Facts> | undefined, facts: Facts, what = 'the rule'): boolean {
  try {
    return condition?.holds(facts) ?? true;
  } catch (error) {
    throw new Undecidable(
      `This call is refused, as ${what} "${rule}" could not be checked: ${toErrorInfo(error).message}.`,
    );
  }
}

function factsOf({ toolUse, context }: Call, agent: string): CallFacts {
  return {
    tool: toolUse.name,
    input: toolUse.input,
    agent,
    get attributes() {
      if (context.callerUnknown) throw new Error('the caller is not known after this pause. Send the request again');
      return context.attributes;
    },
  };
}
