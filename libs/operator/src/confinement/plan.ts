import { SetupError } from 'hookbus';
import { checkSetup, nameSchema } from 'hookbus/internal/setup';
import { z } from 'zod';

const DEFAULT_BUS_STORAGE_MIB = 4096;
const DEFAULT_TEAM_STORAGE_MIB = 2048;

const storageSchema = z
  .int()
  .min(1)
  .max(2 ** 32);

const teamSchema = z.strictObject({
  name: nameSchema,
  services: z.array(nameSchema).min(1, 'expected at least one service'),
  storageMiB: storageSchema.default(DEFAULT_TEAM_STORAGE_MIB),
});

const planSchema = z.strictObject({
  namespace: nameSchema.default('default'),
  agents: z.array(nameSchema).min(1, 'expected at least one agent'),
  /** For the bus's own account, which holds the catalog and the conversations. */
  storageMiB: storageSchema.default(DEFAULT_BUS_STORAGE_MIB),
  teams: z.array(teamSchema).default([]),
});

/** Who may use a bus. */
export type Plan = z.output<typeof planSchema>;
export type Team = Plan['teams'][number];

/** Throws a `SetupError` that names `source`. */
export function readPlan(source: string, given: unknown): Plan {
  checkSetup<unknown>(source, planSchema, given);
  const plan = planSchema.parse(given);
  const problem =
    repeatedName('agent', plan.agents) ??
    repeatedName(
      'team',
      plan.teams.map(({ name }) => name),
    ) ??
    contestedService(plan.teams);
  if (problem) throw new SetupError(`${source} is not valid: ${problem}.`);
  return plan;
}

/** Names become file names, and some file systems ignore case. */
function repeatedName(kind: string, names: readonly string[]): string | undefined {
  const folded = names.map((name) => name.toLowerCase());
  const repeated = names.find((name, index) => folded.indexOf(name.toLowerCase()) < index);
  return repeated && `the ${kind} "${repeated}" is listed twice. Give each a name that differs in more than case`;
}

function contestedService(teams: readonly Team[]): string | undefined {
  const owners = new Map<string, string>();
  for (const { name, services } of teams) {
    for (const service of services) {
      const owner = owners.get(service);
      if (owner === name) return `the team "${name}" lists the service "${service}" twice. Take one out`;
      if (owner) return `the service "${service}" is claimed by both "${owner}" and "${name}". Give it to one team`;
      owners.set(service, name);
    }
  }
  return undefined;
}
