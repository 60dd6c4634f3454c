import type { Command } from 'commander';
import { expect, it } from 'vitest';
import { createProgram } from './program.js';

const withSubcommands = (command: Command): Command[] => [command, ...command.commands.flatMap(withSubcommands)];

it.each(withSubcommands(createProgram()).map((command) => [command.name(), command] as const))(
  'gives an example in the help of %s',
  (_name, command) => {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toMatch(/Examples?:\n {2}\$ .*hookbus /);
  },
);
