import { Command } from 'commander';
import type { Erased, Erasure } from 'hookbus/bus';
import { examples, plural, printJson } from 'hookbus/internal/terminal';
import { type Pair, pairsOption } from '../options/client.js';
import { type NatsFlags, withNatsOptions } from '../options/nats.js';
import { formatErasure, OUT_OF_REACH } from '../output/format-erasure.js';

interface EraseFlags extends NatsFlags {
  readonly attribute: Pair[];
  readonly yes?: boolean;
  readonly json?: boolean;
}

export function eraseCommand(): Command {
  const command = new Command('erase')
    .summary("erase a customer's conversations and history")
    .description(
      "Shows what is stored under these attributes, and what it can't reach. With --yes, deletes it for good.",
    )
    .addOption(pairsOption('--attribute <key=value>', 'whose data; if repeated, all must fit').makeOptionMandatory())
    .option('--yes', 'delete it')
    .option('--json', 'print JSON');
  return withNatsOptions(command)
    .addHelpText(
      'after',
      examples('hookbus erase --attribute customer=c-1042', 'hookbus erase --attribute customer=c-1042 --yes'),
    )
    .action(erase);
}

async function erase({ attribute, yes, json, ...flags }: EraseFlags): Promise<void> {
  const [{ planErasure }, { withBus, withOperator }, { attributesFrom }] = await Promise.all([
    import('hookbus/bus'),
    import('../with-operator.js'),
    import('../options/runs.js'),
  ]);
  const attributes = attributesFrom(attribute);
  const { plan, erased } = await withBus(flags, ({ sessions }) =>
    withOperator(flags, 'finish the erasure', async (operator) => {
      const plan = await planErasure(attributes, { sessions, operator });
      if (!json) console.log(formatErasure(plan).join('\n'));
      return { plan, erased: yes ? await plan.carryOut() : undefined };
    }),
  );
  if (json) printJson(JSON.stringify({ ...plan, outOfReach: OUT_OF_REACH, erased }));
  else console.log(`\n${conclusion(plan, erased)}`);
  if (erased && erased.busy.length > 0) {
    throw new Error(`What is in use has stayed: ${plural(erased.busy.length, 'conversation')}. Run this again.`);
  }
  if (erased && plan.unrecorded > 0) {
    throw new Error(
      `The decision log has yet to store ${plural(plan.unrecorded, 'run')}, which may be this customer's. Check its worker and "hookbus queues", and run this again.`,
    );
  }
}

function conclusion(plan: Erasure, erased: Erased | undefined): string {
  if (plan.conversations.length + plan.runs === 0) {
    return 'Nothing has these attributes. Check their spelling, and that --session-attributes and the DecisionLog name them.';
  }
  if (erased) return `Erased ${plural(erased.conversations, 'conversation')} and ${plural(erased.runs, 'run')}.`;
  return 'Nothing has been deleted yet. To do it, run this again with --yes.';
}
