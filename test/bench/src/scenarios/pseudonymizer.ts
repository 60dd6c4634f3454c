import { interleave, median } from '../measure.js';
import { atMost, type Section } from '../report.js';
import { type Contender, startWithProviders } from '../rig/contender.js';
import type { Rig } from '../rig/rig.js';

/** What the Pseudonymizer adds to a turn, early and late in a stored conversation that gains two addresses a turn. */

/** Each figure is the median of the ten turns around its own. */
const SPAN = 10;
const CONVERSATIONS = 2;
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

/** Takes each contender's conversations up to turns 10 and 100, and times the turns around those. */
async function addedMs(rig: Rig, contenders: readonly Contender[], window: number) {
  const count = rig.scaled(CONVERSATIONS);
  const chats = contenders.flatMap((contender) => [10, 100].map((around) => ({ contender, around })));
  const take = ({ contender, around }: (typeof chats)[0], step: number) =>
    takeTurn(contender, `${window}-${around}-${step % count}`, window, Math.floor(step / count) + 1);
  const firstStep = (around: number) => count * (around - SPAN / 2);
  for (const chat of chats) {
    for (let step = 0; step < firstStep(chat.around); step++) await take(chat, step);
  }
  const times = await rig.measuring(() =>
    interleave(chats, { rounds: SPAN * count, warmUp: 0 }, (chat, round) => take(chat, firstStep(chat.around) + round)),
  );
  const [plain10 = 0, plain100 = 0, ...medians] = times.map(median);
  return contenders.slice(1).map(({ name }, index) => ({
    way: name,
    turn10Ms: (medians[2 * index] ?? 0) - plain10,
    turn100Ms: (medians[2 * index + 1] ?? 0) - plain100,
  }));
}

export async function pseudonymizer(rig: Rig): Promise<Section> {
  const contenders = await Promise.all([
    startWithProviders(rig, 'no guard', []),
    startWithProviders(rig, "in the agent's process", ['Pseudonymizer'], { local: true }),
    startWithProviders(rig, 'in a worker', ['Pseudonymizer']),
  ]);
  const rows = [];
  for (const [history, window] of Object.entries(WINDOWS)) {
    for (const row of await addedMs(rig, contenders, window)) rows.push({ ...row, way: `${row.way}, ${history}` });
  }
  return {
    title: 'The time that the Pseudonymizer adds to a stored turn, with messages of 1 KB',
    rows,
    targets: rows.map(({ way, turn10Ms, turn100Ms }) =>
      atMost(2, `turn 100 over turn 10, ${way}`, turn100Ms / turn10Ms),
    ),
  };
}
