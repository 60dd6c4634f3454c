import { equal } from 'node:assert/strict';
import { type HookProvider, textOf } from 'hookbus';
import { Agent, type AgentOptions, type Tool, tool } from 'hookbus/agent';
import { connectBus } from 'hookbus/bus';
import { ToolPolicy } from 'hookbus/guards';
import { ScriptedModel } from 'hookbus/models';
import { atOnce, interleave, median } from '../../measure.js';
import { atMost, type Section } from '../../report.js';
import { startWithProviders } from '../../rig/contender.js';
import type { Rig } from '../../rig/rig.js';
import { forbiddenBy } from '../../work/hook-bodies.js';

/**
 * One tool call, made by the agent itself and by a sub-agent. Delegating takes a second invocation, so the floor is a
 * tool that invokes another agent by hand: the same work, with none of the inherited hooks, usage or pauses.
 */

const BLOCK = 20;
const CALLER = { attributes: { user: 'ann' } };

type Guards = Pick<AgentOptions, 'hooks' | 'bus'>;

/** An agent that passes its prompt to its one tool, and replies with the result. */
function relay(name: string, only: Tool, guards: Guards): Agent {
  const model = new ScriptedModel(
    [
      ({ messages: [prompt, , results] }) => {
        const result = results?.content[0]?.toolResult;
        if (result || !prompt) return result ? textOf(result) : '';
        return { toolUses: [{ name: only.spec.name, input: { input: textOf(prompt), sql: textOf(prompt) } }] };
      },
    ],
    { repeat: true },
  );
  return new Agent({ name, model, tools: [only], ...guards });
}

function waysUnder(guards: Guards): Record<string, Agent> {
  const inputSchema = { type: 'object' };
  const runSql = tool({ name: 'run_sql', description: 'Runs a query', inputSchema, run: () => 'ran' });
  const guardedByHand = relay('clerk', runSql, guards);
  const byHand = tool({
    name: 'run_clerk',
    description: 'Asks the clerk',
    inputSchema,
    run: async ({ input }) => (await guardedByHand.fork().invoke(String(input), CALLER)).text,
  });
  return {
    'a plain call': relay('lead', runSql, guards),
    'a second agent, by hand': relay('lead', byHand, guards),
    'asTool()': relay('lead', relay('clerk', runSql, {}).asTool({ name: 'run_clerk' }), guards),
  };
}

export async function delegation(rig: Rig): Promise<Section> {
  const worker = await startWithProviders(rig, 'policy for sub-agents', ['ToolPolicy']);
  const bus = await connectBus(worker.bus);
  rig.afterwards(() => bus.close());
  const when = `input.sql.contains("${forbiddenBy(0)}")`;
  const policy: HookProvider = new ToolPolicy({
    default: 'allow',
    rules: [{ name: 'no-secrets', tools: 'run_sql', when, effect: 'deny' }],
  });
  const placements = { 'no hooks': {}, 'a local ToolPolicy': { hooks: [policy] }, 'ToolPolicy in a worker': { bus } };

  const rows = [];
  const targets = [];
  for (const [under, guards] of Object.entries<Guards>(placements)) {
    const ways = Object.entries(waysUnder(guards));
    const ask = async (agent: Agent, sql: string) => (await agent.fork().invoke(sql, CALLER)).text;
    for (const [, agent] of ways) equal((await ask(agent, forbiddenBy(0))) === 'ran', under === 'no hooks');
    const rounds = { rounds: rig.scaled(40), warmUp: rig.scaled(20) };
    const times = await rig.measuring(() =>
      interleave(ways, rounds, ([, agent]) =>
        atOnce({ total: BLOCK, width: 1 }, async () => equal(await ask(agent, 'SELECT 1'), 'ran')),
      ),
    );
    const medians = times.map((blocks) => median(blocks) / BLOCK) as [number, number, number];
    const [plain, byHand, delegated] = medians;
    rows.push(
      ...medians.map((wholeMs, index) => ({
        way: `${ways[index]?.[0]}, ${under}`,
        wholeMs,
        timesPlain: wholeMs / plain,
      })),
    );
    targets.push(atMost(1.25, `asTool() over a second agent by hand, ${under}`, delegated / byHand));
  }
  return { title: 'An invocation with one tool call, made directly and through a sub-agent', rows, targets };
}
