import { Command } from 'commander';
import { examples, forShell, safeLine } from 'hookbus/internal/terminal';

export function initCommand(): Command {
  return new Command('init')
    .summary('start a hook service, with a test')
    .description('Writes a working hook service with a test, and a copy of this hookbus for it to depend on.')
    .argument('<dir>', 'a new or empty directory')
    .option('--name <service>', "the service's name; else the directory's")
    .option('--python', 'write the hooks and the test in Python')
    .addHelpText('after', examples('hookbus init sql-policy', 'hookbus init sql-policy --python'))
    .action(init);
}

async function init(dir: string, flags: { readonly name?: string; readonly python?: boolean }): Promise<void> {
  const { createProject } = await import('hookbus/internal/scaffold');
  const name = await createProject(dir, flags.name, flags.python ? 'python' : 'typescript');
  const [hooks, test] = flags.python
    ? ['hooks.py', ['python3 -m venv .venv', '.venv/bin/pip install -r requirements-dev.txt', '.venv/bin/pytest']]
    : ['src/hooks.ts', ['npm test']];
  console.log(`Made the service ${name}. Its hooks are in ${hooks}. Next:\n`);
  for (const step of [`cd ${safeLine(forShell(dir))}`, 'npm install', ...test]) console.log(`  ${step}`);
}
