import { equal } from 'node:assert/strict';
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { type Bus, connectBus } from 'hookbus/bus';
import { replayRecording } from 'hookbus/internal/replay';
import { compare, on } from '../../compare.js';
import { atOnce } from '../../measure.js';
import type { Section } from '../../report.js';
import { startContender } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import { connectEchoes } from '../../ways/webhook-clients.js';
import { makeProvider } from '../../work/providers.js';
import { recordTurns } from '../../work/recording.js';

/** Reading what has been stored or recorded. */

const CONVERSATIONS = 5000;

async function countAll({ sessions }: Bus, pageSize: number): Promise<number> {
  let [count, pageToken]: [number, string | undefined] = [0, undefined];
  do {
    const page = await sessions.list({ pageSize, pageToken });
    count += page.sessions.length;
    pageToken = page.nextPageToken;
  } while (pageToken);
  return count;
}

export async function listing(rig: Rig): Promise<Section> {
  const [{ agents, bus: address }, echoHost] = await Promise.all([
    startContender(rig, 'no hooks', []),
    rig.hookHost('echo'),
  ]);
  const echoes = await connectEchoes(address.servers, [await echoHost.call('serve', 'bare NATS', 0, [], address)]);
  const bus = await connectBus(address);
  rig.afterwards(() => Promise.all([bus.close(), echoes.close()]));
  const work = { seed: 1, messageBytes: 3000, steps: 0, stored: { sessionId: 'visitor', window: 40 } };
  await agents[0].call('invokeMany', work, { total: CONVERSATIONS, width: 128 });

  const rows = await compare(
    rig,
    { rounds: 3, warmUp: 1 },
    {
      'a bare NATS request for each, 100 at once': () =>
        atOnce({ total: CONVERSATIONS, width: 100 }, () => echoes.pass()),
      'all, in pages of 1,000': async () => equal(await countAll(bus, 1000), CONVERSATIONS),
      'all, in pages of 100': async () => equal(await countAll(bus, 100), CONVERSATIONS),
      'the first page of 100': async () => equal((await bus.sessions.list()).sessions.length, 100),
    },
  );
  return { title: 'Listing 5,000 stored conversations', rows, targets: [] };
}

async function parseLines(file: string): Promise<number> {
  let count = 0;
  for await (const line of createInterface(createReadStream(file))) if (JSON.parse(line)) count++;
  return count;
}

export async function replay(rig: Rig): Promise<Section> {
  const folder = await rig.scratchFolder();
  const rows = [];
  for (const [size, messageBytes, turns] of [
    ['300 bytes', 300, 700],
    ['100 KB', 100_000, 30],
  ] as const) {
    const file = join(folder, `${messageBytes}.jsonl`);
    const events = await recordTurns(file, turns, messageBytes);
    const through = (name: 'ToolPolicy' | 'reader') => async () => {
      const report = await replayRecording(file, [makeProvider(name, { nats: {}, count() {} })], { examples: 5 });
      equal(report.compared, name === 'ToolPolicy' ? turns : 4 * turns);
    };
    const timings = await compare(
      rig,
      { rounds: 3, warmUp: 1 },
      {
        'reading and parsing each line': async () => equal(await parseLines(file), events),
        'replay through a ToolPolicy': through('ToolPolicy'),
        'replay through three hooks that only read': through('reader'),
      },
    );
    rows.push(...on(`${events} events, messages of ${size}`, timings));
  }
  return { title: 'Replaying a recording', rows, targets: [] };
}
