import { Command } from 'commander';
import { examples, plural, printJson } from 'hookbus/internal/terminal';
import { type NatsFlags, withNatsOptions } from '../options/nats.js';

type Flags = NatsFlags & { readonly json?: boolean };

export function observersCommand(): Command {
  const command = new Command('observers')
    .summary("show observers' queues, and requeue what was set aside")
    .description("Shows each observer's backlog. Given one observer, lists the events that it kept failing on.")
    .argument('[observer]', 'SERVICE/OBSERVER')
    .option('--json', 'print JSON');
  withNatsOptions(command)
    .addHelpText(
      'after',
      examples('hookbus observers', 'hookbus observers audit/record', 'hookbus observers requeue audit/record'),
    )
    .action(show);
  command
    .command('requeue')
    .description('put the events that were set aside at the end of their queue')
    .argument('<observer>', 'SERVICE/OBSERVER')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', examples('hookbus observers requeue audit/record'))
    .action((name: string) => requeue(name, command.opts()));
  command
    .command('delete')
    .description('delete the queue of an observer that is no longer registered, with the events in it')
    .argument('<observer>', 'SERVICE/OBSERVER')
    .configureHelp({ showGlobalOptions: true })
    .addHelpText('after', examples('hookbus observers delete old-audit/record'))
    .action((name: string) => deleteQueue(name, command.opts()));
  return command;
}

async function show(name: string | undefined, { json, ...flags }: Flags): Promise<void> {
  const { withOperator } = await import('../with-operator.js');
  const { findQueue, formatQueues, formatSetAside } = await import('../output/queues.js');
  const report = await withOperator(flags, 'read the queues', async (operator) => {
    if (name === undefined) {
      const queues = await operator.queues();
      return { data: queues, text: formatQueues(queues) };
    }
    const { service, observer } = await findQueue(operator, name);
    const events = await operator.setAside(service, observer);
    return { data: events, text: formatSetAside(name, events) };
  });
  if (json) printJson(JSON.stringify(report.data, undefined, 2));
  else console.log(report.text);
}

async function requeue(name: string, { json, ...flags }: Flags): Promise<void> {
  const { withOperator } = await import('../with-operator.js');
  const { findQueue } = await import('../output/queues.js');
  const requeued = await withOperator(flags, `requeue the events of ${name}`, async (operator) => {
    const { service, observer } = await findQueue(operator, name);
    return operator.requeue(service, observer);
  });
  console.log(json ? JSON.stringify({ requeued }) : `Requeued ${plural(requeued, 'event')} for ${name}.`);
}

async function deleteQueue(name: string, flags: Flags): Promise<void> {
  const { withOperator } = await import('../with-operator.js');
  const { findQueue } = await import('../output/queues.js');
  const deleted = await withOperator(flags, `delete the queue of ${name}`, async (operator) => {
    const { service, observer } = await findQueue(operator, name);
    const hooks = (await operator.services()).flatMap((status) => status.hooks);
    if (hooks.some((hook) => hook.service === service && hook.name === observer)) return false;
    await operator.deleteQueue(service, observer);
    return true;
  });
  if (!deleted) throw new Error(`${name} is still registered, and is owed its events. Remove its service first.`);
  console.log(`Deleted the queue of ${name}.`);
}
