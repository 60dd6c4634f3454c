import { equal } from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { compare, on } from '../../compare.js';
import type { Section } from '../../report.js';
import { startContender } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import { SERVICES } from '../../work/hook-bodies.js';

const inRepository = (path: string) => fileURLToPath(new URL(path, import.meta.resolve('hookbus/package.json')));

/** Each turn adds four messages to these. */
const INPUTS = [
  { messages: 40, rounds: 20, warmUp: 20 },
  { messages: 800, rounds: 15, warmUp: 3 },
];

/** Needs the environment that .ci/install-python makes. */
export async function strandsPython(rig: Rig): Promise<Section> {
  const [workers, sidecar] = await Promise.all([
    startContender(rig, 'hookbus', ['modelCallback', 'toolGuard']),
    rig.serviceHost(),
  ]);
  const python = spawn(
    inRepository('.cache/venv/bin/python'),
    [inRepository('test/bench/src/processes/strands_chats.py'), await sidecar.call('openHostApi', workers.bus)],
    { env: { ...process.env, PYTHONPATH: inRepository('libs/python') }, stdio: ['pipe', 'pipe', 'inherit'] },
  );
  await once(python, 'spawn');
  const exited = once(python, 'close');
  rig.afterwards(() => python.stdin.end() && exited);
  const lines = createInterface(python.stdout)[Symbol.asyncIterator]();

  const chat = (guarded: boolean, length: number) => async (turn: number) => {
    python.stdin.write(`${JSON.stringify([guarded, length, turn])}\n`);
    const seen = JSON.parse(String((await lines.next()).value)) as { systemPrompt: string; messages: number };
    equal(seen.systemPrompt.match(/Service \d read/g)?.length ?? 0, guarded ? SERVICES.length : 0);
    equal(seen.messages > length, true);
  };
  const rows = [];
  for (const { messages, ...rounds } of INPUTS) {
    const timings = await compare(rig, rounds, {
      'Strands alone': chat(false, messages),
      'with the plugin': chat(true, messages),
    });
    // The rig counts only its own processes' CPU time.
    const figures = timings.map(({ way, ms, timesFloor }) => ({ way, ms, timesFloor }));
    rows.push(...on(`${messages} messages and up`, figures));
  }
  return { title: 'A chat turn in Strands for Python, alone and with three services', rows, targets: [] };
}
