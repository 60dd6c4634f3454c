import { Command } from 'commander';
import type { Mode } from 'hookbus/bus';
import { examples } from 'hookbus/internal/terminal';
import { byOption } from '../options/by.js';
import { type NatsFlags, withNatsOptions } from '../options/nats.js';

const ORDERS = [
  { verb: 'disable', mode: 'disabled', summary: 'stop calling a service or one hook', effect: 'It is not called.' },
  {
    verb: 'shadow',
    mode: 'shadowed',
    summary: 'run a service or one hook, and enforce nothing',
    effect: 'It runs and is recorded, and changes nothing.',
  },
  { verb: 'enable', mode: 'enabled', summary: 'lift a disable or a shadow', effect: 'It runs as its code declares.' },
] as const;

export function orderCommands(): Command[] {
  return ORDERS.map(({ verb, mode, summary, effect }) => {
    const command = new Command(verb)
      .summary(summary)
      .description(`${effect} This binds the next invocation, and outlasts restarts of the workers.`)
      .argument('<target>', 'SERVICE or SERVICE/HOOK, as "hookbus ls" shows it')
      .addOption(byOption());
    return withNatsOptions(command)
      .addHelpText('after', examples(`hookbus ${verb} sql-policy`, `hookbus ${verb} sql-policy/no-drop --by ada`))
      .action(async (target: string, flags: NatsFlags & { by: string }) => {
        await order(mode, target, flags);
        console.log(`${target} is ${mode} from the next invocation on. ${effect}`);
        if (mode !== 'enabled') console.log('Agents that require the service are blocked if it enforces nothing else.');
      });
  });
}

async function order(mode: Mode, target: string, { by, ...flags }: NatsFlags & { by: string }): Promise<void> {
  const { withOperator } = await import('../with-operator.js');
  const [service = '', ...rest] = target.split('/');
  const hook = rest.length > 0 ? rest.join('/') : undefined;
  await withOperator(flags, `have "${target}" ${mode}`, (operator) => operator.order(mode, { service, hook, by }));
}
