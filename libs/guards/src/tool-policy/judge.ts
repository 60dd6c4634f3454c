import type { BeforeToolCallEvent, GuardEvent } from 'hookbus';
import { toErrorInfo } from 'hookbus/host';
import type { Attributes, CallFacts, Condition } from './condition.js';
import type { Policy, Rule } from './policy.js';

type Call = GuardEvent<typeof BeforeToolCallEvent>;
type Ruling = Pick<Rule, 'name' | 'effect' | 'reason' | 'approver'>;

interface Circumstances {
  /** Missing if the run was resumed and nobody knows who started it. */
  readonly caller: Attributes | undefined;
  /** The rule that asked about this call before the pause. */
  readonly askedBy: string | undefined;
}

class Undecidable extends Error {}

/** Returns the reason to refuse the call, if there is one. It may pause the run instead. */
export function judge(policy: Policy, event: Call, { caller, askedBy }: Circumstances): string | undefined {
  try {
    const facts = factsOf(event, caller);
    const ruling: Ruling = policy.rules.find(
      ({ name, pattern, when }) => pattern.test(facts.tool) && holds(name, when, facts),
    ) ?? { name: 'default', effect: policy.default };

    if (ruling.effect === 'deny') return ruling.reason ?? `This call to ${facts.tool} is not allowed.`;
    if (ruling.effect === 'ask') return ask(ruling, event, caller);
    // A person's no stands, even if the policy or the input has changed since the question.
    return askedBy === undefined ? undefined : ask({ name: askedBy, effect: 'ask' }, event, caller);
  } catch (error) {
    if (error instanceof Undecidable) return error.message;
    throw error;
  }
}

function ask({ name, reason, approver }: Ruling, event: Call, caller: Attributes | undefined): string | undefined {
  const { name: tool, input } = event.toolUse;
  const answer = event.interrupt({
    name,
    reason: { message: reason ?? `Allow this call to ${tool}?`, tool, input, caller },
  });
  const isYes = answer === true || (typeof answer === 'string' && answer.trim().toLowerCase() === 'yes');
  if (!isYes) return `This call to ${tool} was not approved.`;
  const facts = Object.assign(factsOf(event, caller), { approver: event.answeredBy(name) ?? {} });
  return holds(name, approver, facts)
    ? undefined
    : `This call to ${tool} was answered by someone who may not approve it.`;
}

function holds<Facts>(rule: string, condition: Condition<Facts> | undefined, facts: Facts): boolean {
  try {
    return condition?.(facts) ?? true;
  } catch (error) {
    throw new Undecidable(
      `This call is refused, as the rule "${rule}" could not be checked: ${toErrorInfo(error).message}.`,
    );
  }
}

function factsOf({ toolUse, context }: Call, caller: Attributes | undefined): CallFacts {
  return {
    tool: toolUse.name,
    input: toolUse.input,
    agent: context.agent,
    get attributes() {
      if (!caller) throw new Error('the caller is not known after this pause. Send the request again');
      return caller;
    },
  };
}
