import { isEnforced, type ListedHook, type ListedService, type Listing, type Tie } from 'hookbus/internal/operator';
import { paint, plural, safeLine } from 'hookbus/internal/terminal';

/** What in a listing needs someone's attention. */
export function warningsAbout({ services, events, ties }: Listing): string[] {
  const hooks = events.flatMap((chain) => chain.hooks);
  return [
    ...services.flatMap((service) => outageOf(service, hooks) ?? []).map((line) => paint('red', safeLine(line))),
    ...services.flatMap(standingBy).map((line) => paint('yellow', safeLine(line))),
    ...ties.map((tie) => paint('yellow', safeLine(describeTie(tie)))),
  ];
}

function outageOf(service: ListedService, all: readonly ListedHook[]): string | undefined {
  const { name, candidate, unreadable } = service;
  const hooks = all.filter((hook) => hook.service === name && hook.candidate === candidate);
  if (hooks.some(({ replicas }) => replicas > 0) || !(service.release || unreadable)) return undefined;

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
  if (standingBy(service).length === 0) return `${name} has no running worker, so ${effect}. ${advice}`;
  return `${name} has no running worker of its current release, so ${effect}. Start one, or promote another release.`;
}

function standingBy({ name, candidate, unreadable, releases }: ListedService): string[] {
  if (candidate || unreadable) return [];
  return releases
    .filter(({ current, replicas }) => !current && replicas.some(({ draining }) => !draining))
    .map(({ id, standsBy }) => {
      return `${name} ${id} stands by, as ${standsBy}. To make it current, run "hookbus promote ${name} ${id}".`;
    });
}

function describeTie({ event, priority, hooks }: Tie): string {
  const advice = 'If the order matters, give them different priorities.';
  return `On ${event}, ${new Intl.ListFormat('en-GB').format(hooks)} tie at priority ${priority}, so their services' names decide. ${advice}`;
}
