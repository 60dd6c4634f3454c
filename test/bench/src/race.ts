import { interleave, median, quantile, type Rounds, sum } from './measure.js';
import { type Contender, usageOf } from './rig/contender.js';
import type { Rig } from './rig/rig.js';
import { forbiddenBy, SERVICES } from './work/hook-bodies.js';
import type { Work } from './work/script.js';

/** Whole invocations of the same agent, with hooks reached in several ways and with none. */

export interface Plan extends Rounds {
  /** How many invocations a contender runs back to back in each round. */
  readonly block: number;
  /** The work of a contender's nth invocation. */
  work(number: number, contender: Contender): Work;
  /** For contenders with providers: the least number of calls to them that an invocation must make. */
  readonly hookCalls?: number;
  /** Runs before each invocation, off the clock. */
  prepare?(contender: Contender, work: Work): Promise<unknown>;
}

/** All for one invocation. */
export interface Result {
  readonly way: string;
  /** The median of the rounds' means, so that pauses that come every few invocations count. */
  readonly wholeMs: number;
  /** How much longer that is than the first contender's, round by round. */
  readonly hookMs: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly agentCpuMs: number;
  readonly hooksCpuMs: number;
  /** On the sockets of the hooks' processes, both ways. */
  readonly bytes: number;
}

/** The first contender should have no hooks. Agent processes take turns. */
export async function race<const C extends readonly Contender[]>(rig: Rig, contenders: C, plan: Plan) {
  const [warmUp, rounds] = [rig.scaled(plan.warmUp), rig.scaled(plan.rounds)];
  const runBlock = async (contender: Contender, round: number) => {
    const times = [];
    for (let number = round * plan.block; number < (round + 1) * plan.block; number++) {
      const work = plan.work(number, contender);
      await plan.prepare?.(contender, work);
      times.push(await invokeChecked(contender, work, number));
    }
    return times;
  };

  for (const contender of contenders) await checkGuardsRefuse(contender);
  await interleave(contenders, { warmUp, rounds: 0 }, runBlock);
  const before = await Promise.all(contenders.map(usageOf));
  const blocks = await rig.measuring(() =>
    interleave(contenders, { warmUp: 0, rounds }, (contender, round) => runBlock(contender, warmUp + round)),
  );
  const after = await Promise.all(contenders.map(usageOf));

  const means = blocks.map((own) => own.map((times) => sum(times) / times.length));
  return contenders.map((contender, index): Result => {
    const times = blocks[index]?.flat() ?? [];
    const used = (what: keyof (typeof after)[0]) =>
      ((after[index]?.[what] ?? 0) - (before[index]?.[what] ?? 0)) / times.length;
    checkHookCalls(contender, plan, used('hookCalls'));
    return {
      way: contender.name,
      wholeMs: median(means[index] ?? []),
      hookMs: median(means[index]?.map((mean, round) => mean - (means[0]?.[round] ?? 0)) ?? []),
      p50Ms: median(times),
      p99Ms: quantile(times, 0.99),
      agentCpuMs: used('agentCpuMs'),
      hooksCpuMs: used('hooksCpuMs'),
      bytes: used('bytes'),
    };
  }) as { [Index in keyof C]: Result };
}

function toolCallsOf({ steps, callsPerStep = 1 }: Work): number {
  return steps * callsPerStep;
}

async function invokeChecked({ name, agents }: Contender, work: Work, number: number): Promise<number> {
  const { ms, toolsRun, messages } = await (agents[number % agents.length] ?? agents[0]).call('invoke', work);
  if (toolsRun !== toolCallsOf(work)) throw new Error(`With ${name}, a tool call did not pass every hook.`);
  // A window is trimmed by whole turns, which have four messages.
  if (work.stored && messages < work.stored.window - 4)
    throw new Error(`With ${name}, the model got ${messages} messages.`);
  return ms;
}

/** A guard that allows a call leaves no mark on it, so each is given one call to refuse. */
async function checkGuardsRefuse({ name, hooks, hosts, agents }: Contender): Promise<void> {
  if (hosts.length === 0 || !hooks.includes('toolGuard')) return;
  for (const service of SERVICES) {
    const work = { seed: 0, messageBytes: 100, steps: 1, planted: forbiddenBy(service) };
    const { toolsRun } = await agents[0].call('invoke', work);
    if (toolsRun > 0) throw new Error(`With ${name}, a call ran that the guard of service ${service} must refuse.`);
  }
}

function checkHookCalls(contender: Contender, plan: Plan, calls: number): void {
  const { name, hooks, hosts } = contender;
  const work = plan.work(0, contender);
  const perService = sum(hooks.map((kind) => (kind === 'modelCallback' ? work.steps + 1 : toolCallsOf(work))));
  const expected = hosts.length === 0 ? 0 : (plan.hookCalls ?? perService * SERVICES.length);
  if (calls < expected) throw new Error(`With ${name}, an invocation made ${calls} hook calls, not ${expected}.`);
}
