import { setTimeout as delay } from 'node:timers/promises';
import type { LocalNats } from 'hookbus/testing';
import type { Random } from '../random.js';
import { FIRST_RELEASE } from '../release.js';
import type { Rig } from '../rig/rig.js';
import type { Fault } from './fault.js';

/** Longer than an election, so that the two nodes that are left have to carry the load. */
const NODE_ABSENCE_MS = 12_000;
const OUTAGE_MS = 3000;

async function lose(node: LocalNats): Promise<void> {
  await node.kill();
  await delay(NODE_ABSENCE_MS);
  await node.restart();
}

export const loseLeader: Fault = {
  harmless: true,
  inflict: async ({ cluster }) => lose(await cluster.catalogLeader()),
};

/** A node that follows on the catalog. It may well lead other streams. */
export const loseNode: Fault = {
  harmless: true,
  async inflict({ cluster }, random) {
    const leader = await cluster.catalogLeader();
    await lose(random.pick(cluster.nodes.filter((node) => node !== leader)));
  },
};

export const restartNats: Fault = {
  harmless: false,
  async inflict(rig) {
    await killNodes(rig);
    await delay(OUTAGE_MS);
    await Promise.all(rig.cluster.nodes.map((node) => node.restart()));
  },
};

/** The policy is lost along with the store, and one agent is too new to remember it. Only `require` holds that one. */
export const wipeNats: Fault = {
  harmless: false,
  async inflict(rig, random) {
    await rig.takeStock();
    await wipe(rig, random, () => rig.fleet.kill('policy'));
  },
};

/** A new release is current, and the old one's replicas are still there. Only those are back in time to register. */
export const wipeInRollOut: Fault = {
  harmless: false,
  async inflict(rig, random) {
    await rig.takeStock();
    const newcomers = await rig.releases.rollOutHalf(random);
    await wipe(rig, random, async () => newcomers.forEach(({ proxy }) => proxy.cut()));
    for (const { proxy } of newcomers) proxy.mend();
    await rig.calm();
    await rig.releases.promote(FIRST_RELEASE);
  },
};

/** Wipes all nodes under load, and replaces one agent with one that remembers nothing. Take stock first. */
async function wipe(rig: Rig, random: Random, whileDown: () => Promise<void>): Promise<void> {
  const { cluster, fleet, load } = rig;
  const from = Date.now();
  load.start();
  await delay(1000);
  await killNodes(rig);
  rig.wipedPeriods.push({ from, to: Date.now() });
  await whileDown();
  await Promise.all(cluster.nodes.map((node) => node.restart({ wipe: true })));
  await random.pick(fleet.running('agent')).end('SIGTERM');
  await cluster.whole();
  await fleet.replenish(['agent']);
  await delay(OUTAGE_MS);
}

async function killNodes({ cluster }: Rig): Promise<void> {
  await Promise.all(cluster.nodes.map((node) => node.kill()));
}
