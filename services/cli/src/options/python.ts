import { type Command, Option } from 'commander';

export interface PythonFlags {
  readonly python?: string;
}

export function withPythonOption(command: Command): Command {
  return command.addOption(
    new Option('--python <program>', 'the Python that runs .py files; else python3')
      .env('HOOKBUS_PYTHON')
      // An empty variable counts as not set.
      .argParser((program) => program || 'python3'),
  );
}
