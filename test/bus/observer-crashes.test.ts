import { fileURLToPath } from 'node:url';
import { describe, vi } from 'vitest';
import { startNode } from '../support/processes.js';
import { chatAgent } from './support/agents.js';
import { test } from './support/rig.js';

// NATS waits 5 s before it gives a dead worker's event to another.
vi.setConfig({ testTimeout: 150_000 });

const PROGRAM = fileURLToPath(new URL('./store-support/crashing-observer.js', import.meta.url));

function workers(rig, onTestFinished) {
  const started = [];
  onTestFinished(() => Promise.all(started.map((worker) => worker.stop())));
  return {
    started,
    start: (settings) => {
      started.push(startNode([PROGRAM, JSON.stringify({ ...rig.options, ...settings })]));
      return started.at(-1);
    },
    printed: () => started.map(({ printed }) => printed.stdout).join(''),
  };
}

async function queueUp(rig, worker, prompts: string[]) {
  await worker.waitFor(/ready/);
  await worker.stop();
  const bus = await rig.bus();
  for (const prompt of prompts) await chatAgent({ bus }).invoke(prompt);
}

describe.concurrent('an event', () => {
  test.for([true, false])(
    'that ends its process is set aside, and those in hand with it are handled (ordered: %s)',
    async (ordered, { rig, expect, onTestFinished }) => {
      const { start, started, printed } = workers(rig, onTestFinished);
      const settings = { ordered, slowMs: 200 };
      await queueUp(rig, start(settings), ['before', 'poison', 'after']);
      const operator = await rig.operator();

      let worker = start(settings);
      const restartAndLook = () => {
        if (worker.child.signalCode) worker = start(settings);
        return operator.queues();
      };
      await expect.poll(restartAndLook, { timeout: 120_000, interval: 200 }).toMatchObject([
        { observer: 'fragile', waiting: 0, setAside: 1, bytes: 0 },
        { observer: 'sturdy', waiting: 0, setAside: 0, bytes: 0 },
      ]);
      expect(await operator.setAside('audit', 'fragile')).toMatchObject([{ failure: 'crashed' }]);
      expect(printed().match(/fragile took poison/g).length).toBeLessThanOrEqual(5);
      expect(started.length).toBeLessThanOrEqual(7);
      for (const line of ['fragile handled before', 'fragile handled after', 'sturdy handled poison'])
        expect(printed()).toContain(line);
    },
  );

  test('outlasts four workers that are killed while they have it', async ({ rig, expect, onTestFinished }) => {
    const { start, printed } = workers(rig, onTestFinished);
    const slow = { ordered: true, slowMs: 100_000 };
    await queueUp(rig, start(slow), ['hi']);
    for (let kills = 0; kills < 4; kills++) {
      const worker = start(slow);
      await worker.waitFor(/fragile took hi/);
      await worker.stop();
    }
    start({ ordered: true, slowMs: 0 });
    const operator = await rig.operator();
    const empty = { waiting: 0, setAside: 0 };
    await expect.poll(() => operator.queues(), { timeout: 30_000 }).toMatchObject([empty, empty]);
    expect(printed()).toContain('fragile handled hi');
  });
});
