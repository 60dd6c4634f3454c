import { Command, InvalidArgumentError } from 'commander';
import type { Decision } from 'hookbus';
import type { LiveDecision } from 'hookbus/bus';
import { exit, stopSignal } from 'hookbus/internal/lifecycle';
import { examples, plural, safeLine } from 'hookbus/internal/terminal';
import { type NatsFlags, withNatsOptions } from '../options/nats.js';
import { repeated } from '../options/repeated.js';

const OUTCOMES: readonly Decision['outcome'][] = ['ok', 'changed', 'cancelled', 'interrupted', 'failed', 'skipped'];

interface TailFlags extends NatsFlags {
  readonly agent?: string[];
  readonly service?: string[];
  readonly event?: string[];
  readonly outcome?: string[];
  readonly content?: boolean;
  readonly json?: boolean;
}

export function tailCommand(): Command {
  const command = new Command('tail')
    .summary('watch decisions live, across all agents')
    .description('Prints what each callback and guard decides, until Ctrl-C. No agent waits for it.')
    .option('--agent <glob>', 'only these agents; may be repeated', repeated)
    .option('--service <glob>', 'only these services; may be repeated', repeated)
    .option('--event <name>', 'only these events; may be repeated', repeated)
    .option('--outcome <outcome>', `only these of ${OUTCOMES.join(', ')}; may be repeated`, addOutcomes)
    .option('--content', 'also show reasons, what callbacks wrote and what guards judged')
    .option('--json', 'print one JSON object a line');
  return withNatsOptions(command)
    .addHelpText('after', examples('hookbus tail', 'hookbus tail --service sql-policy --outcome cancelled --content'))
    .action(tail);
}

function addOutcomes(list: string, earlier: readonly string[] = []): string[] {
  const words = list.split(',');
  if (words.every((word) => OUTCOMES.some((known) => known === word))) return [...earlier, ...words];
  throw new InvalidArgumentError(`Give any of ${OUTCOMES.join(', ')}.`);
}

async function tail({ agent, service, event, outcome, content, json, ...flags }: TailFlags): Promise<void> {
  const [{ toPlainJson }, { matches }, { eventsNamed }, { withOperator }, { formatDecision }] = await Promise.all([
    import('hookbus/internal/values'),
    import('hookbus/internal/contract'),
    import('hookbus/internal/events'),
    import('../with-operator.js'),
    import('../output/format-decision.js'),
  ]);
  const events = event && eventsNamed(event).map(({ name }) => name);

  function show(decision: LiveDecision): void {
    if (decision.dropped > 0) {
      const missed = plural(decision.dropped, 'decision');
      console.error(safeLine(`${decision.agent} left out ${missed}, to stay within its rate.`));
    }
    const isWanted =
      matches(agent, [decision.agent]) &&
      matches(service, [decision.service]) &&
      matches(events, [decision.event]) &&
      matches(outcome, [decision.outcome]);
    if (isWanted) console.log(json ? safeLine(toPlainJson(decision)) : formatDecision(decision));
  }

  await withOperator(flags, 'listen to decisions', async (operator) => {
    const stop = await operator.tail(show, { content });
    const readerLeft = new Promise((resolve) => process.stdout.once('error', resolve));
    const stopped = stopSignal();
    console.error('Listening for decisions. Ctrl-C stops it.');
    await Promise.race([stopped, readerLeft]);
    stop();
  });
  await exit(0);
}
