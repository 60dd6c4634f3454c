import type { CollectedSpan } from 'hookbus/internal/local/spans';
import { paint, safeLine } from 'hookbus/internal/terminal';
import { drawWaterfall } from './draw-waterfall.js';
import { type Gathering, gatherSpans } from './gather-spans.js';
import { isInvocation, spansBelow } from './span-tree.js';

/** A run is drawn one look after it has ended, which gives the workers' spans time to arrive. */
const LOOK_INTERVAL_MS = 250;
/** Spans that come after their run was drawn are never claimed. */
const MAX_WAITING_SPANS = 20_000;

/** Prints the waterfall of each invocation, for processes that are given `env`. */
export async function printWaterfalls(): Promise<Pick<Gathering, 'env' | 'stop'>> {
  const gathering = await gatherSpans();
  let waiting: CollectedSpan[] = [];
  let ended: CollectedSpan[] = [];
  let reportedFailure: string | undefined;

  function look(): void {
    const arrived = gathering.spans.splice(0);
    waiting = [...waiting, ...arrived].slice(-MAX_WAITING_SPANS);
    for (const invocation of ended) {
      const inTrace = waiting.filter(({ traceId }) => traceId === invocation.traceId);
      const run = new Set([invocation, ...spansBelow(invocation, inTrace)]);
      waiting = waiting.filter((span) => !run.has(span));
      const lines = drawWaterfall([...run], Math.min(process.stdout.columns || 100, 120));
      console.log(['', ...lines, paint('dim', safeLine(`Trace id: ${invocation.traceId}`)), ''].join('\n'));
    }
    ended = arrived.filter(isInvocation);

    const failure = gathering.forwarding?.failure();
    if (failure === reportedFailure) return;
    reportedFailure = failure;
    console.error(safeLine(`Spans did not reach ${gathering.forwarding?.origin}: ${failure}. Check the collector.`));
  }

  const timer = setInterval(look, LOOK_INTERVAL_MS);
  return {
    env: gathering.env,
    stop() {
      clearInterval(timer);
      return gathering.stop();
    },
  };
}
