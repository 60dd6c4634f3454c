import type { Fault } from './fault.js';

type Faults = Readonly<Record<string, Fault>>;

/** One fault of each group, at once. Neither one's targets hold, and an invocation may fail closed. */
export function twoFaults(...groups: [Faults, Faults]): Fault {
  return {
    harmless: false,
    async inflict(rig, random) {
      const pair = groups.map((group) => random.pick(Object.entries(group)));
      const from = Date.now();
      // Both must end before a stall is reported, or the other would go on doing harm while the run takes stock.
      const endings = await Promise.allSettled(pair.map(([, fault]) => fault.inflict(rig, random.fork())));
      for (const ending of endings) if (ending.status === 'rejected') throw ending.reason;
      await rig.load.landed();
      const failed = rig.receiptsSince(from).filter(({ failure }) => failure);
      const names = pair.map(([name]) => name).join(' with ');
      return [{ what: `failed invocations under ${names}`, value: failed.length, unit: '' }];
    },
  };
}
