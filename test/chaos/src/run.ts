import { groupBy } from './check/evidence.js';
import { FAULTS, type FaultName } from './faults/index.js';
import { durationOf, type Figure, greatest, medianDuration } from './figure.js';
import { Random } from './random.js';
import type { Rig } from './rig/rig.js';
import { Stall } from './until.js';

export interface Plan {
  readonly seed: number;
  readonly invocations: number;
  readonly faults: readonly FaultName[];
}

/** One fault, from its start until all was well again. */
export interface Episode {
  readonly fault: FaultName;
  readonly seconds: number;
  readonly invocations: number;
  /** If it is long under a mild fault, the machine can't carry the rate, and the times say little. */
  readonly medianMs: number;
  readonly slowestMs: number;
  /** How many failed, by their code. */
  readonly failures: Record<string, number>;
  readonly figures: readonly Figure[];
}

/** Inflicts each fault once, in a seeded order, and goes round again until enough invocations have been sent. */
export async function run(rig: Rig, plan: Plan, onEpisode: (episode: Episode) => void): Promise<void> {
  const random = new Random(plan.seed, 'faults');
  await rig.fleet.replenish();
  rig.load.start();
  await noteStall(rig, async () => {
    await rig.recover();
    for (let round = 0; round === 0 || rig.load.sent < plan.invocations; round++) {
      for (const fault of random.shuffle(plan.faults)) {
        if (round === 0 || rig.load.sent < plan.invocations) onEpisode(await endure(rig, fault, random));
      }
    }
  });
  // A stall may have left a node cut off, and its copies of the conversations can't be read.
  rig.cluster.heal();
  await rig.takeStock();
}

async function endure(rig: Rig, fault: FaultName, random: Random): Promise<Episode> {
  const from = Date.now();
  const figures = (await FAULTS[fault].inflict(rig, random)) ?? [];
  await rig.recover();

  const receipts = rig.receiptsSince(from);
  const codes = receipts.flatMap(({ failure }) => failure?.code ?? []);
  const slowestMs = greatest(receipts.map(durationOf));
  if (FAULTS[fault].harmless) {
    figures.unshift(
      { what: 'failed invocations', value: codes.length, unit: '', atMost: 0 },
      { what: 'slowest invocation', value: slowestMs, unit: 'ms' },
    );
  }
  return {
    fault,
    seconds: (Date.now() - from) / 1000,
    invocations: receipts.length,
    medianMs: medianDuration(receipts),
    slowestMs,
    failures: Object.fromEntries([...groupBy(codes, String)].map(([code, { length }]) => [code, length])),
    figures,
  };
}

/** A system that doesn't recover ends the faults, but what it did until then is still judged. */
async function noteStall(rig: Rig, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Stall)) throw error;
    rig.stalls.push(error.message);
  }
}
