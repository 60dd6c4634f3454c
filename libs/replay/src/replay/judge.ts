import { matches } from 'hookbus/internal/contract';
import type { RecordedEvent } from '../recording/format.js';
import type { Candidate } from './candidate.js';
import { compare } from './compare.js';
import { EarlierEvents } from './earlier-events.js';
import type { Finding } from './findings.js';
import { LiveRun } from './live-run.js';
import { Timings } from './timings.js';

/** Finds what the candidate would have made of each event. */
export class Judge {
  readonly earlier = new EarlierEvents();
  readonly timings = new Timings();
  readonly liveTimings = new Timings();
  readonly replacedSeen = new Set<string>();

  constructor(
    private readonly candidate: Candidate,
    private readonly replaced: ReadonlySet<string>,
  ) {}

  async judge(event: RecordedEvent): Promise<Finding> {
    const live = new LiveRun(event, this.replaced, this.earlier.stateBefore(event));
    for (const { service } of live.replaced) this.replacedSeen.add(service);
    this.liveTimings.add(live.replaced);

    const hooks = this.candidate.hooksFor(live);
    const toolNames = event.contentWithheld ? undefined : this.earlier.toolNamesOf(event);
    const applicable = [...hooks.onText, ...hooks.onEvent].filter(
      ({ spec }) => !toolNames || matches(spec.tools, toolNames),
    );
    if (applicable.length === 0 && live.replaced.length === 0) return { kind: 'unmatched' };
    if (event.contentWithheld || live.emptied) return { kind: 'withheld' };
    if (live.stoppedInStream && applicable.length > 0) return { kind: 'withheld' };
    if (applicable.some(({ spec }) => (spec.history && !event.fields.history) || (spec.tools && !toolNames))) {
      return { kind: 'needsHistory' };
    }

    // All of them, as a callback may reroute the call to a tool that another hook is for.
    const run = await this.candidate.run(hooks, live, toolNames ?? []);
    this.timings.add(run.decisions);
    return compare(live, run, (question) => this.earlier.takeQuestion(event, question));
  }
}
