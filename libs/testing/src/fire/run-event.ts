import {
  AfterInvocationEvent,
  type Decision,
  type EventName,
  type EventType,
  HookError,
  type InvocationContext,
  MessageAddedEvent,
} from 'hookbus';
import type { Approvals } from 'hookbus/internal/approvals';
import { builtInHook } from 'hookbus/internal/bus/loopback';
import { Chain, type Fired, type Instruments, Step } from 'hookbus/internal/chain';
import type { Hook, HookCall, HookSpec } from 'hookbus/internal/contract';
import type { Fields } from 'hookbus/internal/values';

/** The kit's own hooks. No provider can have this name. */
const KIT = '(testing)';

export interface EventPlan {
  readonly type: EventType;
  readonly fields: Fields;
  readonly context: InvocationContext;
  readonly stepId: string;
  readonly toolNames: readonly string[];
}

export interface EventRun {
  readonly fired: Fired;
  readonly decisions: Decision[];
  /** Of every hook, also one whose failure an agent would pass over. */
  readonly failures: HookError[];
  readonly hooksRun: number;
}

/** One event in an invocation of its own. Resolves once every hook has ended, shadow hooks and observers too. */
export async function runEvent(hooks: readonly Hook[], plan: EventPlan, approvals?: Approvals): Promise<EventRun> {
  const { type, fields, context } = plan;
  const hops = new Hops();
  let decisions: Decision[] = [];
  const witness = kitHook('observer', type, (call) => {
    decisions = call.fields.decisions as Decision[];
    return {};
  });
  // A chain starts with an empty invocationState, so an earlier event has to leave the given one there.
  const earlier: EventType = type.name === MessageAddedEvent.name ? AfterInvocationEvent : MessageAddedEvent;
  const seed = kitHook('callback', earlier, () => ({ invocationState: fields.invocationState }));

  const chain = await Chain.open({
    sources: [{ open: async () => ({ hooks: [seed, witness, ...hooks], close: async () => {} }) }],
    context,
    signal: new AbortController().signal,
    instruments: hops,
  });
  if (Object.keys(fields.invocationState as Fields).length > 0) await chain.fire(earlier, {});
  const step = new Step(plan.toolNames, plan.stepId);
  step.notes = fields.notes as Fields;
  const fired = await chain.fire(type, fields, { step, approvals });
  // Or closing would report a slow shadow hook as pending.
  await Promise.all(hops.started);
  await chain.close();
  return { fired, decisions, failures: hops.failures, hooksRun: hops.started.length };
}

class Hops implements Instruments {
  readonly started: Promise<unknown>[] = [];
  readonly failures: HookError[] = [];

  readonly event: Instruments['event'] = (_name, run) => run();

  readonly hop: Instruments['hop'] = ({ spec: { service, name: hook, event } }, run) => {
    if (service === KIT) return run();
    const ended = run().then((verdict) => {
      if (verdict.failure) this.failures.push(new HookError({ service, hook, event }, verdict.failure));
      return verdict;
    });
    this.started.push(ended);
    return ended;
  };
}

function kitHook(kind: HookSpec['kind'], type: EventType, act: (call: HookCall) => Fields): Hook {
  return builtInHook({ service: KIT, name: kind, kind, event: type.name as EventName }, (call) => ({
    changes: act(call),
  }));
}
