import { equal } from 'node:assert/strict';
import { connectBus } from 'hookbus/bus';
import { compare, on } from '../../compare.js';
import type { Section } from '../../report.js';
import { startContender, usageOf } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import { SERVICES } from '../../work/hook-bodies.js';
import { piecesOf, prose } from '../../work/prose.js';

const INPUTS = [
  { messages: 40, rounds: 60, warmUp: 40 },
  { messages: 800, rounds: 15, warmUp: 3 },
];

/** The turn of the headline scenarios, through `streamText`. */
export async function aiSdk(rig: Rig): Promise<Section> {
  // Imported here, so that no other scenario carries the SDK in its heap.
  const [{ chatOn }, { AiSdkHost }] = await Promise.all([
    import('../../ways/ai-sdk-chat.js'),
    import('hookbus/ai-sdk'),
  ]);
  const workers = await startContender(rig, 'hookbus', ['modelCallback', 'toolGuard']);
  const [bus, emptyBus] = await Promise.all([connectBus(workers.bus), connectBus(rig.newBus())]);
  rig.afterwards(() => Promise.all([bus.close(), emptyBus.close()]));

  const reply = piecesOf(prose(0, 400));
  const rows = [];
  for (const { messages, ...rounds } of INPUTS) {
    let turns = 0;
    const chat = (source: typeof bus | undefined, keeps: boolean) => {
      const stamps = source === bus ? SERVICES.length : 0;
      const takeTurn = chatOn(source && new AiSdkHost({ bus: source }), keeps, messages, reply);
      return async (round: number) => {
        turns += Math.sign(stamps);
        equal((await takeTurn(round)).match(/Service \d read/g)?.length ?? 0, stamps);
      };
    };
    const before = await usageOf(workers);
    const timings = await compare(rig, rounds, {
      'the AI SDK alone': chat(undefined, false),
      'the host, with no hook': chat(emptyBus, true),
      'the host, with three services': chat(bus, true),
      'the same, with no conversation': chat(bus, false),
    });
    equal((await usageOf(workers)).hookCalls - before.hookCalls, turns * 3 * SERVICES.length);
    rows.push(...on(`${messages} messages`, timings));
  }
  return { title: "A chat turn on the AI SDK's streamText", rows, targets: [] };
}
