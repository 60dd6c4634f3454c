import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { interleave, median } from '../../measure.js';
import { atMost, type Section } from '../../report.js';
import type { Rig } from '../../rig/rig.js';
import { serveHttp } from '../../ways/webhook-servers.js';
import { recordTurns } from '../../work/recording.js';

const BIN = fileURLToPath(new URL('services/cli/bin/hookbus.js', import.meta.resolve('hookbus/package.json')));

const FILES = {
  'guard.ts': `import { BeforeToolCallEvent, type HookProvider } from 'hookbus';
export default { name: 'idle', registerHooks: (registry) => registry.addGuard(BeforeToolCallEvent, () => {}) } satisfies HookProvider;`,
  'redactor.ts': `import { Redactor } from 'hookbus/guards';
export default new Redactor();`,
  'agent.ts': `import { ScriptedModel } from 'hookbus/models';
export default { model: new ScriptedModel(['Hello']) };`,
};

/** A command, and what it prints once it has done its job or is ready for it. */
type Start = readonly [command: string, sign: RegExp];

export async function commands(rig: Rig): Promise<Section> {
  const cwd = await rig.scratchFolder();
  for (const [name, text] of Object.entries(FILES)) await writeFile(join(cwd, name), text);
  await recordTurns(join(cwd, 'traffic.jsonl'), 1, 100);
  const endpoint = await serveHttp(() => '{}');
  rig.afterwards(() => endpoint.close());
  const bus = rig.newBus();
  const { address } = await (await rig.serviceHost()).call('open', rig.newBus());
  const env = { ...process.env, NATS_URL: bus.servers, HOOKBUS_NAMESPACE: bus.namespace, HOOKBUS_ADDRESS: address };

  const starts: Start[] = [
    ['node', /ready/],
    ['--help', /Usage/],
    ['worker guard.ts', /ready/],
    ['worker redactor.ts', /ready/],
    [`bridge http://${endpoint.address}/ --name bridged --event BeforeToolCall`, /ready/],
    ['agent agent.ts --port 0', /listening/],
    ['dev guard.ts', /ready/i],
    ['run Hello', /Hello/],
    ['chat', /Hello/],
    ['sessions list --json', /sessionId/],
    ['ls', /idle/],
    ['tail', /Listening/],
    ['observers', /observer/i],
    // It has read the catalog by then, which is all but its last request.
    ['promote idle', /No release of "idle" stands by/],
    ['shadow idle', /idle/],
    ['enable idle', /idle/],
    ['record ROUND.jsonl', /Recording/],
    ['replay traffic.jsonl guard.ts', /Replayed/],
    ['nats-config --agent analyst --team security=idle --out ROUND-nats', /nats/],
    ['init ROUND-project', /npm/],
  ];

  async function timeStart([command, sign]: Start, round: number) {
    const args = command === 'node' ? ['-p', '"ready"'] : [BIN, ...command.replace('ROUND', `r${round}`).split(' ')];
    const started = performance.now();
    const child = spawn(process.execPath, args, { cwd, env });
    const exited = once(child, 'close');
    child.stdin.on('error', () => {}).end('Hello\n');
    let output = '';
    const ms = await new Promise<number>((resolve, reject) => {
      const read = (chunk: Buffer) => {
        output += String(chunk);
        if (sign.test(output)) resolve(performance.now() - started);
      };
      child.stdout.on('data', read);
      child.stderr.on('data', read);
      void exited.then(() => reject(new Error(`"hookbus ${command}" printed: ${output}`)));
    });
    const residentMB = command.startsWith('worker') ? await residentOnceIdle(child.pid) : undefined;
    child.kill();
    await exited;
    return { ms, residentMB };
  }

  // In order, since later commands need the service that the worker registers. This round also compiles the files.
  const firsts: Awaited<ReturnType<typeof timeStart>>[] = [];
  for (const start of starts) firsts.push(await timeStart(start, 1000));
  const passes = await interleave(starts, { rounds: rig.scaled(3), warmUp: 0 }, timeStart);
  const times = passes.map((own) => median(own.map(({ ms }) => ms)));
  const rows = starts.map(([command], index) => ({
    command: command
      .split(' ')
      .slice(0, command.startsWith('worker') ? 2 : 1)
      .join(' '),
    firstMs: firsts[index]?.ms ?? 0,
    ms: times[index],
    timesFloor: (times[index] ?? 0) / (times[0] ?? 0),
    residentMB: firsts[index]?.residentMB,
  }));
  const worker = rows.find(({ command }) => command === 'worker guard.ts');
  return {
    title: 'From starting a command until it has answered or is ready. The floor is Node with nothing to do',
    rows,
    targets: [
      atMost(1000, "a worker's first start", worker?.firstMs ?? Number.NaN, ' ms'),
      atMost(100, "an idle worker's resident memory", worker?.residentMB ?? Number.NaN, ' MB'),
    ],
  };
}

async function residentOnceIdle(pid: number | undefined): Promise<number> {
  // Until the compiler's thread has ended, it is not idle.
  await delay(1000);
  return (Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) * 1024) / 1e6;
}
