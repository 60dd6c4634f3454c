import type { HookProvider } from 'hookbus';
import { Agent, tool } from 'hookbus/agent';
import { Redactor } from 'hookbus/guards';
import type { Model } from 'hookbus/models';
import { interleave, median, timed } from '../measure.js';
import { atLeast, atMost, type Section } from '../report.js';
import type { Rig } from '../rig/rig.js';
import { queryResult } from '../work/rows.js';

/** This scenario's ratio to the yardstick on hookbus 0.2.0, at 1 MB. */
const TIMES_YARDSTICK_IN_0_2 = 65;

/** Times an invocation whose tool returns the rows, and checks what the model then reads. */
async function passToModel(rows: object[], hooks: HookProvider[]): Promise<number> {
  let read: unknown;
  const model: Model = {
    modelId: 'instant',
    provider: 'bench',
    async generate({ messages }) {
      read = messages.at(-1)?.content[0]?.toolResult?.content[0]?.json;
      const content = [read ? { text: 'Done.' } : { toolUse: { toolUseId: 'call', name: 'query', input: {} } }];
      return { message: { role: 'assistant', content }, stopReason: read ? 'end_turn' : 'tool_use' };
    },
  };
  const query = tool({
    name: 'query',
    description: 'Gives rows.',
    inputSchema: { type: 'object' },
    run: () => ({ rows }),
  });
  const ms = await timed(() => new Agent({ model, tools: [query], hooks }).invoke('List the orders.'));
  const expected = hooks.length > 0 ? rows.map((row) => ({ ...row, email: '[EMAIL]' })) : rows;
  if (JSON.stringify(read) !== JSON.stringify({ rows: expected })) throw new Error('The model read the wrong rows.');
  return ms;
}

export async function redactor(rig: Rig): Promise<Section> {
  const hooks = [new Redactor()];
  let seed = 0;
  const measure = async (megabytes: number) => {
    const rows = queryResult(++seed, megabytes * 1e6);
    // The best of three, since a collection of the Redactor's garbage can fall on any one.
    const copy = () => timed(() => JSON.parse(JSON.stringify(rows)));
    return {
      MB: JSON.stringify(rows).length / 1e6,
      yardstickMs: Math.min(await copy(), await copy(), await copy()),
      hookMs: (await passToModel(rows, hooks)) - (await passToModel(rows, [])),
    };
  };

  await interleave([1], { rounds: 0, warmUp: rig.scaled(4) }, measure);
  const passes = await rig.measuring(() => interleave([1, 10], { rounds: rig.scaled(3), warmUp: 0 }, measure));
  const rows = passes.map((own) => {
    const [MB, hookMs] = [median(own.map((pass) => pass.MB)), median(own.map((pass) => pass.hookMs))];
    const yardstickMs = median(own.map((pass) => pass.yardstickMs));
    return { MB, hookMs, MBPerSecond: (1000 * MB) / hookMs, yardstickMs, timesYardstick: hookMs / yardstickMs };
  });
  const [small, large] = rows as [(typeof rows)[0], (typeof rows)[0]];
  return {
    title: 'The Redactor on a JSON result. The yardstick is JSON.stringify and JSON.parse of the same',
    rows,
    targets: [
      atLeast(5, 'speed over that of 0.2.0, by the yardstick', TIMES_YARDSTICK_IN_0_2 / small.timesYardstick),
      atMost(1.2, 'time for each MB at ten times the size', small.MBPerSecond / large.MBPerSecond),
    ],
  };
}
