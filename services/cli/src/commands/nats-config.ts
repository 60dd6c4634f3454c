import { readFile } from 'node:fs/promises';
import { Command, InvalidArgumentError } from 'commander';
import { messageOf } from 'hookbus/internal/lifecycle';
import { examples } from 'hookbus/internal/terminal';
import { repeated } from '../options/repeated.js';

interface TeamFlag {
  readonly name: string;
  readonly services: string[];
}

interface NatsConfigFlags {
  readonly out: string;
  readonly namespace?: string;
  readonly agent?: string[];
  readonly team?: TeamFlag[];
}

export function natsConfigCommand(): Command {
  return new Command('nats-config')
    .summary('write a NATS configuration that confines each team')
    .description("Writes NATS accounts that confine each team to its own services, and everyone's credentials.")
    .argument('[file]', 'YAML or JSON that lists the agents and the teams')
    .option('--out <directory>', 'where to write; keys that are there are kept', 'nats')
    .option('--agent <name>', 'in place of a file: an agent; may be repeated', repeated)
    .option('--team <name=services>', 'in place of a file: a team and its services; may be repeated', addTeam)
    .option('--namespace <name>', "in place of a file: the bus's namespace")
    .addHelpText(
      'after',
      examples(
        'hookbus nats-config teams.yaml',
        'hookbus nats-config --agent analyst --team security=sql-policy,limiter --team privacy=redactor',
      ),
    )
    .action(write);
}

function addTeam(value: string, earlier: readonly TeamFlag[] = []): TeamFlag[] {
  const [name, services, ...rest] = value.split('=');
  if (!name || !services || rest.length > 0) throw new InvalidArgumentError('Write it as TEAM=SERVICE,SERVICE.');
  return [...earlier, { name, services: services.split(',').map((service) => service.trim()) }];
}

async function write(file: string | undefined, { out, namespace, agent, team }: NatsConfigFlags): Promise<void> {
  if (file && (namespace ?? agent ?? team))
    throw new Error(`Give ${file} or --agent, --team and --namespace, not both.`);
  if (!file && !agent) throw new Error('No agent is named. Give a file, or --agent and --team.');
  const { writeNatsConfig } = await import('hookbus/bus');
  const plan = file ? await readYaml(file) : { namespace, agents: agent, teams: team };
  const { config, credentials } = await writeNatsConfig(plan, { directory: out, source: file });
  for (const { file: path, isNew } of credentials) console.log(`${isNew ? 'new ' : 'kept'}  ${path}`);
  console.log(
    `\nInclude ${config} in the configuration of nats-server 2.12 or later, beside a jetstream block with a store_dir, and restart it.`,
  );
  console.log('Give each process its own file, in NATS_CREDS. Keep them out of version control.');
}

async function readYaml(file: string): Promise<unknown> {
  const { parse } = await import('yaml');
  try {
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file)));
  } catch (cause) {
    const reason = messageOf(cause).split(/:?\n/)[0];
    throw new Error(`Can't read ${file}: ${reason}. Give a YAML or JSON file in UTF-8.`, { cause });
  }
}
