import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { STORE_SIZE } from './faults/full-store.js';
import { DEFAULT_FAULTS, FAULTS } from './faults/index.js';
import { hardware, renderEpisode, renderSummary, summarize } from './report.js';
import { Cluster } from './rig/cluster.js';
import { Rig } from './rig/rig.js';
import { type Episode, type Plan, run } from './run.js';
import { PATIENCE_MS } from './until.js';

function positive(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1 to 999999.');
  return Number(text);
}

const { json, keep, ...options } = new Command('npm run chaos --')
  .option('--seed <n>', 'chooses the order of the faults, their victims and the tool calls', positive, 1)
  .option('--invocations <n>', 'go on until this many have been sent', positive, 10_000)
  .option('--rate <n>', 'invocations a second', positive, 30)
  .addOption(
    new Option('--faults <names...>', 'only these').choices(Object.keys(FAULTS)).default(DEFAULT_FAULTS, 'all'),
  )
  .option('--json', 'print the results as JSON')
  .option('--keep', 'keep the journals and logs, as after a violation')
  .parse()
  .opts<Plan & { rate: number; json?: boolean; keep?: boolean }>();

// With --json, stdout holds only the results.
const say = json ? console.error : console.log;
const folder = mkdtempSync(join(tmpdir(), 'hookbus-chaos-'));
let keepsFolder = keep;
let rig: Rig | undefined;

// Frozen processes can't notice that this one has gone, so every way out kills them.
process.on('exit', () => {
  void rig?.fleet.stop();
  if (!keepsFolder) return rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  writeFileSync(join(folder, 'receipts.json'), JSON.stringify(rig?.load.receipts ?? [], undefined, 1));
  console.error(`The journals and logs are in ${folder}`);
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
  process.on(signal, () => process.exit(128 + constants.signals[signal]));

const limitMs = (2000 * options.invocations) / options.rate + (options.faults.length + 3) * PATIENCE_MS;
setTimeout(() => {
  console.error(`The run didn't end within ${Math.round(limitMs / 1000)} s.`);
  keepsFolder = true;
  process.exit(1);
}, limitMs).unref();

rig = new Rig(await Cluster.start(options.faults.includes('full-store') ? STORE_SIZE : undefined), {
  ...options,
  folder,
});
const machine = hardware(await rig.cluster.version());
say(`${machine}. Seed ${options.seed}.\n`);
const episodes: Episode[] = [];
await run(rig, options, (episode) => {
  episodes.push(episode);
  say(renderEpisode(episode));
});
const summary = summarize(rig.evidence(), episodes);
await rig.stop();

const seconds = Math.round(process.uptime());
console.log(
  json
    ? JSON.stringify({ hardware: machine, seed: options.seed, seconds, ...summary }, undefined, 2)
    : `${renderSummary(summary)}\nIt took ${seconds} s.`,
);
if (summary.violations.length > 0) {
  keepsFolder = true;
  process.exitCode = 1;
}
