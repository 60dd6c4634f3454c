import { type HookProvider, type Interrupt, SetupError } from 'hookbus';
import type { Answer, Fields } from 'hookbus/host';
import { type EventPlan, type EventRun, runEvent } from './run-event.js';
import { hooksOn } from './workers.js';

const MAX_ANSWERS = 20;

/** Like `agent.resume`, it fires the event afresh after each answer. */
export async function runAnswering(providers: HookProvider[], plan: EventPlan, given: Fields): Promise<EventRun> {
  const answers: Answer[] = [];
  for (;;) {
    const run = await runEvent(hooksOn(providers, plan.type), { ...plan, answers });
    const { interrupt } = run.fired;
    if (run.failures.length > 0) return run;
    if (interrupt && Object.hasOwn(given, interrupt.name)) {
      const { name, fingerprint } = interrupt;
      if (answers.length >= MAX_ANSWERS) throw new Error(keepsAsking(interrupt));
      answers.push({ name, fingerprint, value: given[name], attributes: plan.context.attributes });
      continue;
    }
    const unused = Object.keys(given).find((name) => !answers.some((answer) => answer.name === name));
    if (unused === undefined) return run;
    const asked = interrupt ? `"${interrupt.name}" was asked` : 'leave it out';
    throw new SetupError(`No hook asked for the answer "${unused}": ${asked}.`);
  }
}

function keepsAsking({ service, hook, name }: Interrupt): string {
  return `${service}/${hook} keeps asking "${name}". An answer holds for one exact input: check that no callback varies it.`;
}
