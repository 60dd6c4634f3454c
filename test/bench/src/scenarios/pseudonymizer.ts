import { interleave, median } from '../measure.js';
import { atMost, type Section } from '../report.js';
import { type Contender, startWithProviders } from '../rig/contender.js';
import type { Rig } from '../rig/rig.js';

/** What the Pseudonymizer adds to a turn, early and late in a stored conversation that gains two addresses a turn. */

/** Each figure is the median of the ten turns around its own. */
const SPAN = 10;
const WINDOWS = { 'the default window': 40, 'all messages': 1000 };

async function takeTurn({ name, providers, agents }: Contender, sessionId: string, window: number, turn: number) {
  const work = { seed: turn, messageBytes: 1000, steps: 1, personal: true, stored: { sessionId, window } };
  const { ms, modelRead, toolGot } = await agents[0].call('invoke', work);
  const hidden = /^\[EMAIL_\w+\]$/.test(modelRead);
  if (hidden !== providers.length > 0 || !toolGot.includes('@')) {
    throw new Error(`With ${name}, the model read ${modelRead} and the tool got ${toolGot}.`);
  }
  return ms;
}

export async function pseudonymizer(rig: Rig): Promise<Section> {
  const contenders = await Promise.all([
    startWithProviders(rig, 'no guard', []),
    startWithProviders(rig, "in the agent's process", ['Pseudonymizer'], { local: true }),
    startWithProviders(rig, 'in a worker', ['Pseudonymizer']),
  ]);
  const rows = [];
  for (const [history, window] of Object.entries(WINDOWS)) {
    const chats = [10, 100].flatMap((turn) =>
      contenders.map((contender) => ({ contender, sessionId: `${window}-${turn}`, first: turn - SPAN / 2 })),
    );
    for (const { contender, sessionId, first } of chats) {
      for (let turn = 1; turn < first; turn++) await takeTurn(contender, sessionId, window, turn);
    }
    const times = await rig.measuring(() =>
      interleave(chats, { rounds: SPAN, warmUp: 0 }, ({ contender, sessionId, first }, round) =>
        takeTurn(contender, sessionId, window, first + round),
      ),
    );
    const [early, late] = [0, contenders.length].map(
      (plain) => (index: number) => median(times[plain + index] ?? []) - median(times[plain] ?? []),
    ) as [(index: number) => number, (index: number) => number];
    for (const index of [1, 2]) {
      rows.push({ way: `${contenders[index]?.name}, ${history}`, turn10Ms: early(index), turn100Ms: late(index) });
    }
  }
  return {
    title: 'The time that the Pseudonymizer adds to a stored turn, with messages of 1 KB',
    rows,
    targets: rows.map(({ way, turn10Ms, turn100Ms }) =>
      atMost(2, `turn 100 over turn 10, ${way}`, turn100Ms / turn10Ms),
    ),
  };
}
