import { setTimeout as delay } from 'node:timers/promises';
import type { Fault } from './fault.js';

const ROLES = ['agent', 'policy', 'ledger', 'masker', 'audit'] as const;

/** One process of each kind in turn loses what it had on the wire, and then can't reconnect for a while. */
export const cutConnections: Fault = {
  harmless: false,
  async inflict({ fleet }, random) {
    for (const { proxy } of random.shuffle(ROLES).map((role) => random.pick(fleet.running(role)))) {
      proxy.delayMs = 50;
      await delay(500);
      proxy.cut();
      proxy.delayMs = 0;
      await delay(random.between(0, 3000));
      proxy.mend();
      await delay(500);
    }
  },
};

/** One process of each kind has a slow link. A worker's may be slow enough to pass for silence. */
export const delayConnections: Fault = {
  harmless: false,
  async inflict({ fleet }, random) {
    const members = ROLES.map((role) => random.pick(fleet.running(role)));
    for (const { role, proxy } of members) proxy.delayMs = random.between(20, role === 'agent' ? 100 : 600);
    await delay(6000);
    for (const { proxy } of members) proxy.delayMs = 0;
  },
};
