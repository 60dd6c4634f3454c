import { plural } from '../table.js';
import { paint, safeLine } from '../terminal.js';
import { isEnforced, type ListedHook, type ListedService, type Listing, type Tie } from './listing.js';

/** What in a listing needs someone's attention. */
export function warningsAbout({ services, events, ties }: Listing): string[] {
  const hooks = events.flatMap((chain) => chain.hooks);
  return [
    ...services.flatMap((service) => outageOf(service, hooks) ?? []).map((line) => paint('red', safeLine(line))),
    ...services.flatMap((service) => standInFor(service) ?? []).map((line) => paint('yellow', safeLine(line))),
    ...ties.map((tie) => paint('yellow', safeLine(describeTie(tie)))),
  ];
}

function outageOf({ name, candidate, unreadable }: ListedService, all: readonly ListedHook[]): string | undefined {
  const hooks = all.filter((hook) => hook.service === name && hook.candidate === candidate);
  if (hooks.some(({ replicas }) => replicas > 0)) return undefined;

  const advice = `Start a worker, or take it out with "hookbus remove ${name}${candidate ? ' --shadow' : ''}".`;
  if (candidate) {
    const problem = unreadable ? `has an entry that can't be read: ${unreadable}` : 'has no running worker';
    return `The candidate of ${name} ${problem}. It blocks nothing. ${advice}`;
  }
  if (unreadable) return `${name} blocks every invocation, as its entry can't be read: ${unreadable}. ${advice}`;

  const active = hooks.filter(({ order }) => order?.mode !== 'disabled');
  const blocking = active.filter((hook) => hook.kind !== 'observer' && isEnforced(hook) && hook.onFailure === 'abort');
  const onlyObserves = active.length > 0 && active.every(({ kind }) => kind === 'observer');
  const harmless = onlyObserves ? 'its events wait in their queue' : 'its hooks are skipped';
  const effect = blocking.length > 0 ? `${plural(blocking.length, 'hook')} will fail closed` : harmless;
  return `${name} has no running worker, so ${effect}. ${advice}`;
}

function standInFor({ name, replicas, unreadable }: ListedService): string | undefined {
  if (unreadable || replicas.length === 0 || replicas.some(({ current }) => current)) return undefined;
  return `No replica of ${name} runs the version that is listed here, so another version's hooks apply. Restart one to list those.`;
}

function describeTie({ event, priority, hooks }: Tie): string {
  const advice = 'If the order matters, give them different priorities.';
  return `On ${event}, ${hooks.join(' and ')} tie at priority ${priority}, so their services' names decide. ${advice}`;
}
