import fc from 'fast-check';
import { Agent } from 'hookbus/agent';
import { ScriptedModel } from 'hookbus/models';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { calls, results } from '../../libs/testing/src/conformance/conversation.js';
import { Journal } from '../../libs/testing/src/conformance/journal.js';
import { toolsFor } from '../../libs/testing/src/conformance/tools.js';
import { WorkerPool } from './hosts/worker-pool.js';
import { plans } from './random/plan.js';
import { predict } from './random/predict.js';
import { providersFor } from './random/providers.js';

const SEED = 20_240_607;

const pool = new WorkerPool(new URL('random/providers.ts', import.meta.url));
beforeAll(() => pool.start());
afterAll(() => pool.stop());

async function endsAsPredicted(plan) {
  const journal = new Journal();
  const [local, remote] = [false, true].map((wanted) => plan.filter((service) => service.remote === wanted));
  const deployed = remote.length > 0 ? await pool.deploy(remote, journal) : undefined;
  try {
    const ran = [];
    const model = new ScriptedModel([calls('echo', { edits: [] }), 'done']);
    const tools = toolsFor(journal, ran);
    const agent = new Agent({ model, tools, hooks: providersFor(local, journal), bus: deployed?.bus });
    const ending = await agent.invoke('hi').then(
      () => results(model.requests[1].messages)[0],
      ({ hook, code, event }) => `${hook} ${code} on ${event}`,
    );
    const saw = (kind) => journal.seen.map(String).filter((line) => line.startsWith(kind));
    expect({ callbacksSaw: saw('callback'), guardsSaw: saw('guard').sort(), ran, ending }).toEqual(predict(plan));
    expect(results(agent.messages)).toHaveLength(1);
  } finally {
    await deployed?.close();
  }
}

test('random chains of local hooks end as the sequential model says', async () => {
  await fc.assert(fc.asyncProperty(plans(fc.constant(false)), endsAsPredicted), { seed: SEED, numRuns: 300 });
});

test('random chains of local and remote hooks end as the sequential model says', async () => {
  await fc.assert(fc.asyncProperty(plans(fc.boolean()), endsAsPredicted), { seed: SEED, numRuns: 60 });
});
