import { Command } from 'commander';
import { examples, forShell, safeLine } from 'hookbus/internal/terminal';

export function initCommand(): Command {
  return new Command('init')
    .summary('start a hook service, with a test')
    .description('Writes a working hook service with a test, and a copy of this hookbus for it to depend on.')
    .argument('<dir>', 'a new or empty directory')
    .option('--name <service>', "the service's name; else the directory's")
    .addHelpText('after', examples('hookbus init sql-policy'))
    .action(init);
}

async function init(dir: string, flags: { readonly name?: string }): Promise<void> {
  const { createProject } = await import('hookbus/internal/scaffold');
  const name = await createProject(dir, flags.name);
  console.log(`Made the service ${name}. Its hooks are in src/hooks.ts. Next:\n`);
  console.log(`  cd ${safeLine(forShell(dir))}\n  npm install\n  npm test`);
}
