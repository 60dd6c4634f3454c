import { setTimeout as delay } from 'node:timers/promises';
import { FIRST_RELEASE } from '../release.js';
import type { Rig } from '../rig/rig.js';
import type { Fault } from './fault.js';
import { loseReplicas } from './workers.js';

const DWELL_MS = 2000;

/** Lets the load run on the current release. One call is sure to be of the kind on which releases differ. */
async function dwell({ load }: Rig): Promise<void> {
  await Promise.all([load.send({ calls: ['risky'] }), delay(DWELL_MS)]);
}

/** A strict release replaces all replicas. The way back is to start the old release again, and then to promote it. */
export const deploy: Fault = {
  harmless: true,
  async inflict(rig, random) {
    const { fleet, releases } = rig;
    const release = releases.buildStrict(random);
    for (const [index, old] of fleet.running('policy').entries()) {
      await (index === 0 ? releases.introduce(release) : fleet.start('policy', { release }));
      await old.end('SIGTERM');
    }
    await dwell(rig);
    await fleet.replenish(['policy']);
    await releases.promote(FIRST_RELEASE);
  },
};

/** The old replicas are alive and well, and must not take over until the operator says so. */
export const crashRollOut: Fault = {
  harmless: false,
  async inflict(rig, random) {
    const newcomers = await rig.releases.rollOutHalf(random);
    await dwell(rig);
    return loseReplicas(rig, newcomers, {
      what: 'the old release is promoted',
      bringBack: () => rig.releases.promote(FIRST_RELEASE).then(Date.now),
    });
  },
};

/** An old replica restarts beside the new ones, and a release that would judge nothing starts too. Both must stand by. */
export const restartOldPod: Fault = {
  harmless: true,
  async inflict(rig, random) {
    const { fleet, releases } = rig;
    await releases.rollOutHalf(random);
    await random.pick(fleet.running('policy')).end('SIGKILL');
    await Promise.all([fleet.start('policy'), fleet.start('policy', { release: releases.build('typo') })]);
    await dwell(rig);
    await releases.promote(FIRST_RELEASE);
  },
};
