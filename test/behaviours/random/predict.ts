import type { Plan, PlannedHook } from './plan.js';

/** What the rules say of a plan, worked out one hook at a time. It shares no code with the chain. */

export interface Prediction {
  readonly callbacksSaw: string[];
  /** Sorted, as guards run at once. */
  readonly guardsSaw: string[];
  readonly ran: { name: string; input: unknown }[];
  /** What the model reads, or the error with which the invocation rejects. */
  readonly ending: string;
}

type Hook = PlannedHook & { readonly label: string };

interface Judgement {
  cancel?: string;
  vetoed?: true;
  failure?: string;
}

export function predict(plan: Plan): Prediction {
  const chain = inOrder(plan);
  const saw = { callback: [] as string[], guard: [] as string[] };
  const signed: string[] = [];
  let rerouted = false;

  function judge(event: Hook['event'], apply: (hook: Hook) => void): Judgement {
    const isAfter = event === 'AfterToolCall';
    const hooks = (isAfter ? chain.toReversed() : chain).filter((hook) => hook.event === event);
    const judgement: Judgement = {};
    const succeeds = ({ tool, kind, label, ending, onFailure }: Hook) => {
      if (tool === 'other' && !rerouted) return false;
      saw[kind].push(`${kind} ${label} saw ${JSON.stringify([signed, judgement.cancel ?? null])}`);
      if (ending !== 'ok' && onFailure === 'abort') judgement.failure ??= `${label} ${ending} on ${event}`;
      return ending === 'ok';
    };

    for (const hook of hooks.filter(({ kind }) => kind === 'callback')) {
      if (judgement.failure && !isAfter) break;
      if (!succeeds(hook)) continue;
      signed.push(hook.label);
      if (hook.write === 'cancel') judgement.cancel = hook.label;
      else if (hook.write === 'lift') judgement.cancel = undefined;
      else apply(hook);
    }
    if (judgement.failure || judgement.cancel) return judgement;
    const veto = hooks
      .filter((hook) => hook.kind === 'guard' && succeeds(hook))
      .find(({ write }) => write === 'cancel');
    return veto ? { ...judgement, cancel: veto.label, vetoed: true } : judgement;
  }

  const input = { edits: [] as string[] };
  let mock: string | undefined;
  const before = judge('BeforeToolCall', ({ write, label }) => {
    if (write === 'edit') input.edits.push(label);
    if (write === 'mock') mock = `success: ${label}`;
    if (write === 'reroute') rerouted = true;
  });

  const ran = before.failure || before.cancel || mock ? [] : [{ name: rerouted ? 'other' : 'echo', input }];
  let result = mock ?? `success: ${rerouted ? 'other ran' : JSON.stringify(input)}`;
  if (before.cancel) result = `error: ${before.cancel}`;

  const after = judge('AfterToolCall', ({ write, label }) => {
    if (before.vetoed) return;
    if (write === 'edit') result += label;
    if (write === 'mock') result = `success: ${label}`;
  });
  if (after.cancel) result = `error: ${after.cancel}`;

  const ending = before.failure ?? after.failure ?? result;
  return { callbacksSaw: saw.callback, guardsSaw: saw.guard.sort(), ran, ending };
}

function inOrder(plan: Plan): Hook[] {
  const byName = plan.toSorted((a, b) => a.name.localeCompare(b.name));
  const services = [...byName.filter(({ remote }) => !remote), ...byName.filter(({ remote }) => remote)];
  return services
    .flatMap(({ name, hooks }) => hooks.map((hook, index) => ({ ...hook, label: `${name}${index}` })))
    .filter(({ shadow }) => !shadow)
    .sort((a, b) => a.priority - b.priority);
}
