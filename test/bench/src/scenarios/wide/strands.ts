import { equal } from 'node:assert/strict';
import type { Plugin } from '@strands-agents/sdk';
import { connectBus } from 'hookbus/bus';
import { compare, on } from '../../compare.js';
import type { Section } from '../../report.js';
import { startContender, usageOf } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import { SERVICES } from '../../work/hook-bodies.js';
import { piecesOf, prose } from '../../work/prose.js';

const INPUTS = [
  { messages: 40, rounds: 60, warmUp: 100 },
  { messages: 800, rounds: 15, warmUp: 3 },
];

/** The turn of the headline scenarios, on a Strands agent that is kept from turn to turn. */
export async function strands(rig: Rig): Promise<Section> {
  // Imported here, so that no other scenario carries the SDK in its heap.
  const [{ chatOn }, { hookbusPlugin }] = await Promise.all([
    import('../../ways/strands-chat.js'),
    import('hookbus/strands'),
  ]);
  const workers = await startContender(rig, 'hookbus', ['modelCallback', 'toolGuard']);
  const [bus, emptyBus] = await Promise.all([connectBus(workers.bus), connectBus(rig.newBus())]);
  rig.afterwards(() => Promise.all([bus.close(), emptyBus.close()]));

  const reply = piecesOf(prose(0, 400));
  const rows = [];
  for (const { messages, ...rounds } of INPUTS) {
    let turns = 0;
    const chat = (plugins: Plugin[], stamps: number) => {
      const takeTurn = chatOn(plugins, messages, reply);
      return async (round: number) => {
        turns += Math.sign(stamps);
        equal((await takeTurn(round)).match(/Service \d read/g)?.length ?? 0, stamps);
      };
    };
    const before = await usageOf(workers);
    const timings = await compare(rig, rounds, {
      'Strands alone': chat([], 0),
      'the plugin, with no hook': chat([hookbusPlugin({ bus: emptyBus })], 0),
      'the plugin, with three services': chat([hookbusPlugin({ bus })], SERVICES.length),
    });
    equal((await usageOf(workers)).hookCalls - before.hookCalls, turns * 3 * SERVICES.length);
    rows.push(...on(`${messages} messages`, timings));
  }
  return { title: 'A chat turn on Strands', rows, targets: [] };
}
