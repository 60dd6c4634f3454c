import { BeforeModelCallEvent, BeforeToolCallEvent, type HookProvider } from 'hookbus';
import { Agent, type ToolContext, tool } from 'hookbus/agent';
import { type Bus, connectBus } from 'hookbus/bus';
import type { Model, ModelRequest } from 'hookbus/models';
import type { BenchEvent } from '../hook-bodies.js';
import { PROMPT, SYSTEM_PROMPT, TOOL_SPECS, type Workload } from '../workloads.js';
import type { Pass, Way } from './way.js';

type Perform = (input: Record<string, unknown>, context: ToolContext) => Promise<string>;

/** By session, so that the tools are made once, as in a service. */
const performers = new Map<string, Perform>();
const tools = TOOL_SPECS.map((spec) =>
  tool({ ...spec, run: (input, toolContext) => performers.get(toolContext.context.sessionId)?.(input, toolContext) }),
);

/** A real agent on the hooks of one namespace, with a model and a tool that answer at once. */
export async function hookbusWay(servers: string, namespace: string, name = 'hookbus'): Promise<Way> {
  const bus = await connectBus({ servers, namespace });
  return { name, run: (workload, between) => invoke(bus, workload, between), close: () => bus.close() };
}

async function invoke(bus: Bus, workload: Workload, between?: (index: number) => Promise<void>): Promise<Pass> {
  const aboutTools = workload.chain === 'tool';
  const starts: number[] = [];
  const ms: number[] = [];
  const finals: BenchEvent[] = [];

  const ends: number[] = [];

  // Local callbacks ahead of and behind all others hold the clock. Guards come later still, and are timed up to the tool.
  const event = aboutTools ? BeforeToolCallEvent : BeforeModelCallEvent;
  const stopwatch: HookProvider = {
    name: 'stopwatch',
    registerHooks(registry) {
      registry.addCallback(event, () => starts.push(performance.now()), { priority: -1e9 });
      if (workload.clock === 'callbacks')
        registry.addCallback(event, () => ends.push(performance.now()), { priority: 1e9 });
    },
  };
  const reached = async (final: BenchEvent) => {
    ms.push((ends[ms.length] ?? performance.now()) - (starts[ms.length] as number));
    finals.push(final);
    if (between) await between(ms.length - 1);
  };

  let turn = 0;
  const model: Model = {
    modelId: 'instant',
    provider: 'bench',
    async generate(request: ModelRequest) {
      if (!aboutTools) await reached(request as BenchEvent);
      const calls = workload.turns[turn++];
      const content = calls?.map((toolUse) => ({ toolUse })) ?? [{ text: 'Done.' }];
      return { message: { role: 'assistant', content }, stopReason: calls ? 'tool_use' : 'end_turn' };
    },
  };

  const agent = new Agent({
    model,
    bus,
    tools,
    systemPrompt: SYSTEM_PROMPT,
    messages: workload.history,
    hooks: workload.clock ? [stopwatch] : [],
    conversationManager: false,
    maxTurns: workload.turns.length + 1,
  });
  performers.set(agent.sessionId, async (input, { toolUseId }) => {
    if (aboutTools) await reached({ toolUse: { toolUseId, name: 'run_sql', input } });
    return workload.toolOutputs.get(toolUseId) ?? 'ok';
  });
  const called = performance.now();
  await agent.invoke(PROMPT).finally(() => performers.delete(agent.sessionId));
  return { ms, openMs: (starts[0] as number) - called, finals };
}
