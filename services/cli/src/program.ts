import { Command } from 'commander';
import { workerCommand } from './commands/worker.js';
import { examples } from './help.js';
import { manifest } from './manifest.js';

/** A command imports what is heavy in its action, so that each loads only what it uses. */
export function createProgram(): Command {
  const program = new Command('hookbus')
    .description('Runs the lifecycle hooks of AI agents as separate services, over NATS.')
    .version(manifest.version)
    .addHelpText(
      'after',
      examples('hookbus dev sql-policy.ts --agent analyst.ts', 'hookbus run "Drop the users table"'),
    );
  const commands = [workerCommand()];
  for (const command of commands) {
    program.addCommand(command.showHelpAfterError(`Run "hookbus ${command.name()} --help" to see how it is used.`));
  }
  return program.showHelpAfterError('Run "hookbus --help" to see the commands.');
}
