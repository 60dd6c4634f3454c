import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { interleave, quantile, throughput } from '../measure.js';
import { atMost, type Section } from '../report.js';
import type { Rig } from '../rig.js';
import type { Way } from '../ways/way.js';
import { modelCalls, toolCalls, type Workload } from '../workloads.js';

/** How time and memory grow. */

const MB = 1e6;
/** Ten, and a fifth more for noise. */
const LINEAR = 12;

interface Load {
  readonly way: Way;
  readonly workload: Workload;
  readonly atOnce: number;
}

/** What the agent and the workers hold while every invocation of a load stands at its last event. */
async function heldBytes(rig: Rig, { way, workload, atOnce }: Load): Promise<number> {
  const total = async () => Object.values(await rig.heaps()).reduce((a, b) => a + b);
  // Something of a load stays reachable until the next, so a small one goes first.
  const idle = () => way.run({ ...workload, history: [] }).then(total);
  const before = await idle();
  let waiting = 0;
  let measure = () => {};
  const measured = new Promise<void>((resolve) => {
    measure = resolve;
  }).then(total);
  const pause = async (index: number) => {
    if (index < workload.events.length - 1) return;
    if (++waiting === atOnce) measure();
    await measured;
  };
  await Promise.all(Array.from({ length: atOnce }, () => way.run(workload, pause)));
  // Tables that an earlier load enlarged shrink only later, so the lower of the two is the true base.
  return (await measured) - Math.min(before, await idle());
}

export async function tenTimes(rig: Rig): Promise<Section> {
  const model = await rig.hookbusOn(await rig.serveChain('model'));
  const threeHooks = await rig.hookbusOn(await rig.serveChain('tool'));
  const thirtyHooks = await rig.hookbusOn(await rig.serveChain('tool', { copies: 10 }));
  const calls = toolCalls({ turns: 3 });
  const growths: Record<string, Load[]> = {
    'messages, 100 to 1,000': [100, 1000].map((before) => ({
      way: model,
      workload: modelCalls('model', { before, turns: 3 }),
      atOnce: 4,
    })),
    'hooks, 3 to 30': [threeHooks, thirtyHooks].map((way) => ({ way, workload: calls, atOnce: 64 })),
    'invocations at once, 100 to 1,000': [100, 1000].map((atOnce) => ({ way: threeHooks, workload: calls, atOnce })),
  };

  const rows = [];
  for (const [what, loads] of Object.entries(growths)) {
    const times = await interleave(loads, { rounds: 3, warmUp: 1 }, async ({ way, workload, atOnce }) => {
      const started = performance.now();
      await throughput(way, workload, { atOnce, total: atOnce });
      return performance.now() - started;
    });
    const held = await interleave(loads, { rounds: 1, warmUp: 0 }, async (load) => (await heldBytes(rig, load)) / MB);
    const [fromMs, toMs, fromMB, toMB] = [...times, ...held].map((own) => quantile(own, 0.5)) as [
      number,
      number,
      number,
      number,
    ];
    rows.push({ what, fromMs, toMs, fromMB, toMB });
  }
  const targets = rows.flatMap(({ what, fromMs, toMs, fromMB, toMB }) => [
    atMost(LINEAR, `time for ${what}`, toMs / fromMs),
    atMost(LINEAR, `memory for ${what}`, toMB / fromMB),
  ]);
  return { title: 'Ten times as much', rows, targets };
}

export async function longRun(rig: Rig): Promise<Section> {
  const way = await rig.hookbusOn(await rig.serveChain('tool'));
  const workload = toolCalls({ turns: 1 });
  const rows = [];
  let invocations = 0;
  for (const total of [10_000, 45_000, 45_000]) {
    const perSecond = await throughput(way, workload, { atOnce: 128, total });
    const { agent, workers } = await rig.heaps();
    invocations += total;
    rows.push({ invocations, perSecond, agentHeapMB: agent / MB, workerHeapsMB: workers / MB });
  }
  const [warm, , last] = rows as [(typeof rows)[0], unknown, (typeof rows)[0]];
  const targets = [
    atMost(1.05, "the agent's heap, over that after warm-up", last.agentHeapMB / warm.agentHeapMB),
    atMost(1.05, "the workers' heaps, over those after warm-up", last.workerHeapsMB / warm.workerHeapsMB),
  ];
  return { title: '100,000 invocations', rows, targets };
}

const GUARD = `
import { BeforeToolCallEvent, type HookProvider } from 'hookbus';
export default { name: 'idle', registerHooks: (registry) => registry.addGuard(BeforeToolCallEvent, () => {}) } satisfies HookProvider;`;

export async function idleWorker(rig: Rig): Promise<Section> {
  const folder = await mkdtemp(join(tmpdir(), 'hookbus-bench-'));
  const bin = fileURLToPath(new URL('services/cli/bin/hookbus.js', import.meta.resolve('hookbus/package.json')));
  const { servers, namespace } = rig.newBus();
  const starts = [];
  for (const start of ['first, which compiles the file', 'second']) {
    await writeFile(join(folder, 'idle.ts'), GUARD);
    const started = performance.now();
    const worker = spawn(process.execPath, [bin, 'worker', 'idle.ts', '--servers', servers, '--namespace', namespace], {
      cwd: folder,
    });
    for await (const line of createInterface(worker.stderr)) if (line.includes('ready')) break;
    const readyMs = performance.now() - started;
    // Until the compiler's thread has ended, it is not idle.
    await delay(1000);
    const residentMB = (Number(execFileSync('ps', ['-o', 'rss=', '-p', String(worker.pid)])) * 1024) / MB;
    starts.push({ start, readyMs, residentMB });
    worker.kill();
    await once(worker, 'exit');
  }
  await rm(folder, { recursive: true });
  const targets = [
    atMost(1000, 'ready', Math.max(...starts.map(({ readyMs }) => readyMs)), ' ms'),
    atMost(100, 'resident', Math.max(...starts.map(({ residentMB }) => residentMB)), ' MB'),
  ];
  return { title: 'An idle "hookbus worker" on a TypeScript file', rows: starts, targets };
}
