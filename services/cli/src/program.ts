import { Command } from 'commander';
import { manifest } from 'hookbus/internal/manifest';
import { examples } from 'hookbus/internal/terminal';
import { agentCommand } from './commands/agent.js';
import { bridgeCommand } from './commands/bridge.js';
import { chatCommand } from './commands/chat.js';
import { consoleCommand } from './commands/console.js';
import { decisionsCommand } from './commands/decisions.js';

import { devCommand } from './commands/dev.js';
import { eraseCommand } from './commands/erase.js';
import { hostCommand } from './commands/host.js';
import { initCommand } from './commands/init.js';
import { lsCommand } from './commands/ls.js';
import { mcpCommand } from './commands/mcp.js';
import { natsConfigCommand } from './commands/nats-config.js';
import { observersCommand } from './commands/observers.js';
import { orderCommands } from './commands/orders.js';
import { promoteCommand } from './commands/promote.js';
import { recordCommand } from './commands/record.js';
import { removeCommand } from './commands/remove.js';
import { replayCommand } from './commands/replay.js';
import { runCommand } from './commands/run.js';
import { sessionsCommand } from './commands/sessions.js';
import { tailCommand } from './commands/tail.js';
import { usageCommand } from './commands/usage.js';
import { workerCommand } from './commands/worker.js';

/** A command imports what is heavy in its action, so that each loads only what it uses. */
export function createProgram(): Command {
  const program = new Command('hookbus')
    .description('Runs the lifecycle hooks of AI agents as separate services, over NATS.')
    .version(manifest.version)
    .addHelpText(
      'after',
      examples('hookbus dev sql-policy.ts --agent analyst.ts', 'hookbus run "Drop the users table"'),
    );
  const commands = [
    initCommand(),
    devCommand(),
    workerCommand(),
    bridgeCommand(),
    recordCommand(),
    replayCommand(),
    agentCommand(),
    mcpCommand(),
    hostCommand(),
    runCommand(),
    chatCommand(),
    sessionsCommand(),
    consoleCommand(),
    lsCommand(),
    tailCommand(),
    decisionsCommand(),
    usageCommand(),
    eraseCommand(),
    promoteCommand(),
    ...orderCommands(),
    removeCommand(),
    observersCommand(),
    natsConfigCommand(),
  ];
  for (const command of commands) {
    program.addCommand(command.showHelpAfterError(`Run "hookbus ${command.name()} --help" to see how it is used.`));
  }
  return program.showHelpAfterError('Run "hookbus --help" to see the commands.');
}
