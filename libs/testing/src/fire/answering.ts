import { type HookProvider, type Interrupt, SetupError } from 'hookbus';
import { Approvals, IDENTITY_ATTRIBUTE } from 'hookbus/internal/approvals';
import { fireSingleEvent, type SingleEvent, type SingleEventRun } from 'hookbus/internal/chain';
import type { Fields } from 'hookbus/internal/values';
import { hooksOn } from './workers.js';

const MAX_PAUSES = 20;

interface Person {
  /** By the name of the question. */
  readonly answers: Fields;
  readonly approver: Fields;
}

/** Like `agent.resume`, it fires the event afresh after each round of answers. */
export async function runAnswering(
  providers: HookProvider[],
  plan: SingleEvent,
  person: Person,
): Promise<SingleEventRun> {
  const { answers, approver: attributes } = person;
  const identity = attributes[IDENTITY_ATTRIBUTE];
  const approver = { attributes, ...(typeof identity === 'string' && { identity }) };
  const asked = new Set<string>();
  let approvals = plan.type.approves ? new Approvals(plan.context) : undefined;
  for (let pauses = 0; ; pauses++) {
    const run = await fireSingleEvent(hooksOn(providers, plan.type), { ...plan, approvals });
    if (run.hops.some(({ verdict }) => verdict.failure)) return run;
    const { interrupts } = run.fired;
    const answerable = interrupts.filter(({ name }) => Object.hasOwn(answers, name));
    if (approvals && answerable[0]) {
      if (pauses >= MAX_PAUSES) throw new Error(keepsAsking(answerable[0]));
      for (const { name } of answerable) asked.add(name);
      const values = Object.fromEntries(answerable.map(({ id, name }) => [id, answers[name]]));
      approvals = new Approvals(plan.context, { pending: approvals.stored([...interrupts]), values, approver });
      continue;
    }
    const unused = Object.keys(answers).find((name) => !asked.has(name));
    if (unused === undefined) return run;
    const advice = interrupts[0] ? `"${interrupts[0].name}" was asked` : 'leave it out';
    throw new SetupError(`No hook asked for the answer "${unused}": ${advice}.`);
  }
}

function keepsAsking({ service, hook, name }: Interrupt): string {
  return `${service}/${hook} keeps asking "${name}". An answer holds for one exact input: check that no callback varies it.`;
}
