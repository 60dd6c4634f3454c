import { equal, match, ok } from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { on } from '../../compare.js';
import { race } from '../../race.js';
import type { Section } from '../../report.js';
import { type Contender, startWithProviders } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import { serveHttp } from '../../ways/webhook-servers.js';
import { forbiddenBy } from '../../work/hook-bodies.js';
import type { ProviderName } from '../../work/providers.js';
import type { Work } from '../../work/script.js';

const INPUTS = [
  { input: '300 bytes', messageBytes: 300, rounds: 20, warmUp: 30, block: 5 },
  { input: '200 KB', messageBytes: 200_000, rounds: 8, warmUp: 3, block: 1 },
];

export async function guards(rig: Rig): Promise<Section> {
  const auditFile = join(await rig.scratchFolder(), 'audit.jsonl');
  let bedrockCalls = 0;
  const bedrock = await serveHttp(() => {
    bedrockCalls++;
    return JSON.stringify({ action: 'NONE' });
  });
  rig.afterwards(() => bedrock.close());

  const probe = ({ agents }: Contender, work: Partial<Work>) =>
    agents[0].call('invoke', { seed: 0, messageBytes: 100, steps: 1, personal: true, ...work });
  const refusesStrangers = async (contender: Contender) =>
    equal((await probe(contender, { anonymous: true })).toolsRun, 0);
  /** How to tell that each guard is at work. */
  const checks: { [Name in ProviderName]?: (contender: Contender) => Promise<void> } = {
    ToolPolicy: async (contender) => equal((await probe(contender, { planted: forbiddenBy(0) })).toolsRun, 0),
    Redactor: async (contender) => equal((await probe(contender, {})).modelRead, '[EMAIL]'),
    Pseudonymizer: async (contender) => match((await probe(contender, {})).modelRead, /^\[EMAIL_\w+\]$/),
    RateLimit: refusesStrangers,
    TokenBudget: refusesStrangers,
    BedrockGuardrail: async () => ok(bedrockCalls > 0),
    AuditLog: async () => match(await readFile(auditFile, 'utf8'), /AfterInvocation/),
  };
  const targets: { [Name in ProviderName]?: string } = {
    AuditLog: auditFile,
    BedrockGuardrail: `http://${bedrock.address}`,
  };

  const names = Object.keys(checks) as ProviderName[];
  const ready = await Promise.all(
    names.map((name) => startWithProviders(rig, name, [name], { target: targets[name] })),
  );
  const floors = await Promise.all([
    startWithProviders(rig, 'no guard', []),
    startWithProviders(rig, 'three hooks that only read', ['reader']),
  ]);
  const rows = [];
  for (const { input, messageBytes, ...plan } of INPUTS) {
    const work = (seed: number) => ({ seed, messageBytes, steps: 1, personal: true });
    const [, floor, ...results] = await race(rig, [...floors, ...ready], { ...plan, work });
    const figures = [floor, ...results].map(({ way, hookMs, agentCpuMs, hooksCpuMs }) => ({
      way,
      hookMs,
      agentCpuMs,
      hooksCpuMs,
      timesFloor: hookMs / floor.hookMs,
    }));
    rows.push(...on(input, figures));
  }
  for (const contender of ready) await checks[contender.name as ProviderName]?.(contender);
  return {
    title: 'The time that each ready-made guard adds to a turn from a worker, by the size of each message',
    rows,
    targets: [],
  };
}
