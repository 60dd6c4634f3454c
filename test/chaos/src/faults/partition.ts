import { setTimeout as delay } from 'node:timers/promises';
import type { Receipt } from '../check/evidence.js';
import { FIRST_RELEASE } from '../release.js';
import type { Fault } from './fault.js';

/** Any write would fail on a node that is cut off, and so stop the invocation before a stale catalog could matter. */
const WRITES_NOTHING = ['--no-sessions', '--require', 'policy', '--allow', 'policy'];
const CALL_EVERY_MS = 250;
const AFTER_PROMOTION_MS = 3000;

/**
 * The catalog's leader is cut off from the other nodes, and for a while goes on believing that it leads. An agent and a
 * replica of the old release are with it. Meanwhile a strict release is promoted on the other side.
 */
export const partition: Fault = {
  harmless: false,
  async inflict({ cluster, fleet, load, releases }, random) {
    const leader = await cluster.catalogLeader();
    const others = cluster.nodes.filter((node) => node !== leader);
    const release = releases.buildStrict(random);
    const [agent] = await Promise.all([
      fleet.start('agent', { nodes: [leader], flags: WRITES_NOTHING }),
      fleet.start('policy', { nodes: [leader] }),
      releases.introduce(release, { nodes: others }),
    ]);
    // From here on the strict release stands by.
    await releases.promote(FIRST_RELEASE);
    await load.sendTo(agent, { calls: ['risky'] });

    cluster.isolate(leader);
    const cutAt = Date.now();
    await releases.promote(release, others);
    const promotedAt = Date.now();
    const calls: Promise<Receipt>[] = [];
    while (Date.now() < promotedAt + AFTER_PROMOTION_MS) {
      calls.push(load.sendTo(agent, { calls: ['risky'] }));
      await delay(CALL_EVERY_MS);
    }
    const healedAt = Date.now();
    cluster.heal();

    const served = (await Promise.all(calls)).filter(({ failure, endedAt }) => !failure && endedAt < healedAt);
    await cluster.whole();
    await releases.promote(FIRST_RELEASE);
    return [
      { what: 'wait for the promotion', value: promotedAt - cutAt, unit: 'ms' },
      { what: 'invocations that the cut-off agent then served', value: served.length, unit: '', atMost: 0 },
    ];
  },
};
