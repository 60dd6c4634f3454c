import type { Receipt } from '../check/evidence.js';
import { FIRST_RELEASE } from '../release.js';
import type { Rig } from '../rig/rig.js';
import { Stall } from '../until.js';
import type { Fault } from './fault.js';

/** More than the other faults' load stores between two wipes, and little enough to fill in seconds. */
export const STORE_SIZE = '128MB';
/** Each size is sent until all agents refuse it, so that in the end not even the smallest write has room. */
const PROMPT_BYTES = [3_000_000, 300_000, 30_000, 3000, 0];
/** So many of the largest would fill the store twice. */
const MAX_PROMPTS = 100;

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
async function fill({ fleet, load }: Rig): Promise<Receipt[]> {
  const agents = fleet.running('agent');
  const stored: Receipt[] = [];
  for (const bytes of PROMPT_BYTES) {
    const shape = { calls: [], padding: 'x'.repeat(bytes) };
    // Each agent estimates the room by itself, so one may refuse a little sooner than the other.
    const refusing = new Set<string>();
    for (let sent = 0; refusing.size < agents.length; sent += agents.length) {
      if (sent >= MAX_PROMPTS) throw new Stall(`The store wasn't full after ${sent} prompts of ${bytes} bytes.`);
      for (const receipt of await Promise.all(agents.map(() => load.sendOnce(shape)))) {
        if (!receipt.failure) stored.push(receipt);
        else if (receipt.failure.code === 'store_full') refusing.add(receipt.agent);
      }
    }
  }
  return stored;
}
