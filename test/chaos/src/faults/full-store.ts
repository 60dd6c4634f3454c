import type { Receipt } from '../check/evidence.js';
import { FIRST_RELEASE } from '../release.js';
import type { Rig } from '../rig/rig.js';
import { until } from '../until.js';
import type { Fault } from './fault.js';

/** Each size is sent until it is refused, so that in the end not even the smallest write has room. */
const PROMPT_BYTES = [3_000_000, 300_000, 30_000, 3000, 0];

/** Conversations fill the store. The operator can still act, and guards can still start. */
export const fullStore: Fault = {
  harmless: false,
  async inflict(rig, random) {
    const { fleet, operator, releases } = rig;
    const fillers = await fill(rig);

    const failedBefore = operator.failedCommands.length;
    const [spare] = await Promise.all([
      fleet.start('spare'),
      releases.introduce(releases.buildStrict(random)),
      operator.run('ls'),
    ]);
    await operator.run('disable', 'spare');
    await operator.run('enable', 'spare');
    await spare.end('SIGTERM');
    await Promise.all([operator.run('remove', 'spare'), releases.promote(FIRST_RELEASE)]);

    await rig.deleteConversations(fillers);
    const failed = operator.failedCommands.length - failedBefore;
    return [{ what: "operator's commands that failed", value: failed, unit: '', atMost: 0 }];
  },
};

/** Resolves with the invocations that the store took. The ordinary load goes on meanwhile. */
async function fill({ load }: Rig): Promise<Receipt[]> {
  const stored: Receipt[] = [];
  for (const bytes of PROMPT_BYTES) {
    await until(`the store to refuse a prompt of ${bytes} bytes`, async () => {
      const shape = { calls: ['plain'], padding: 'x'.repeat(bytes) } as const;
      const receipts = await Promise.all([load.sendOnce(shape), load.sendOnce(shape)]);
      stored.push(...receipts.filter(({ failure }) => !failure));
      return receipts.some(({ failure }) => failure?.code === 'store_full');
    });
  }
  return stored;
}
