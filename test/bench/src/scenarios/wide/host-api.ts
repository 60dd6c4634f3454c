import { equal } from 'node:assert/strict';
import { credentials } from '@grpc/grpc-js';
import { connectBus } from 'hookbus/bus';
import { Host } from 'hookbus/host';
import { HostServiceClient } from 'hookbus/proto/host';
import { compare, on } from '../../compare.js';
import type { Section } from '../../report.js';
import { startContender } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import { chatInProcess, chatOverGrpc } from '../../ways/host-chats.js';
import { SERVICES } from '../../work/hook-bodies.js';

/** Each turn adds four messages to these. */
const INPUTS = [
  { messages: 40, rounds: 30, warmUp: 30 },
  { messages: 800, rounds: 15, warmUp: 3 },
];

export async function hostApi(rig: Rig): Promise<Section> {
  const [workers, sidecar] = await Promise.all([
    startContender(rig, 'hookbus', ['modelCallback', 'toolGuard']),
    rig.serviceHost(),
  ]);
  const client = new HostServiceClient(await sidecar.call('openHostApi', workers.bus), credentials.createInsecure());
  const bus = await connectBus(workers.bus);
  for (const opened of [client, bus]) rig.afterwards(() => opened.close());

  const stamped = (takeTurn: (turn: number) => Promise<string | undefined>) => async (round: number) =>
    equal((await takeTurn(round))?.match(/Service \d read/g)?.length, SERVICES.length);
  const rows = [];
  for (const { messages, ...rounds } of INPUTS) {
    const timings = await compare(rig, rounds, {
      'the engine in process': stamped(chatInProcess(new Host({ bus }), messages)),
      'the host API': stamped(chatOverGrpc(client, messages, { bookmarks: true })),
      'the host API, with no bookmark': stamped(chatOverGrpc(client, messages, { bookmarks: false })),
    });
    rows.push(...on(`${messages} messages and up`, timings));
  }
  return { title: 'A chat turn with three services, through the host API', rows, targets: [] };
}
