import { setTimeout as delay } from 'node:timers/promises';
import { startTelemetry } from 'hookbus/telemetry/sdk';
import { atOnce } from '../measure.js';
import { obey } from '../rig/child.js';
import { instruments } from '../rig/instruments.js';
import { invoke } from '../ways/scripted-agent.js';
import { streamReply } from '../ways/streamed-reply.js';
import { openWay, type Way, type WayOptions } from '../ways/way.js';
import { replyTokens } from '../work/replies.js';
import { type Script, type Work, writeScript } from '../work/script.js';

/** A process that runs agents, in one way at a time. */

let way: Way;
/** Writing scripts is no part of any way's work. */
let writingCpuMs = 0;

function scriptOf(work: Work): Script {
  const before = instruments.cpuMs();
  const script = writeScript(work);
  writingCpuMs += instruments.cpuMs() - before;
  return script;
}

const commands = {
  ...instruments,
  cpuMs: () => instruments.cpuMs() - writingCpuMs,
  async open(options: WayOptions) {
    way = await openWay(options);
  },
  close: () => way.close().then(() => {}),

  invoke: (work: Work) => invoke(way, work, scriptOf(work)),

  /** Stores a conversation that no hook has seen. */
  store: (work: Work) =>
    invoke({ sessions: way.sessions, marks: [], providers: [], close: way.close }, work, scriptOf(work)),

  /** Each invocation has a conversation of its own, numbered from `first` if it is stored. */
  async invokeMany(work: Work, load: { total: number; width: number; first?: number }) {
    const script = scriptOf(work);
    return atOnce(load, async (index) => {
      const stored = work.stored && {
        ...work.stored,
        sessionId: `${work.stored.sessionId}-${(load.first ?? 0) + index}`,
      };
      const { toolsRun } = await invoke(way, { ...work, stored }, script);
      if (toolsRun !== script.toolOutputs.size) throw new Error('A tool call did not pass every hook.');
    });
  },

  /** Starts `count` streamed replies of about `tokens` tokens, spread evenly over `overMs`. */
  streamMany(count: number, overMs: number, tokens: number) {
    const replies = Array.from({ length: count }, (_, number) => replyTokens(number, tokens));
    return Promise.all(
      replies.map((reply, number) => delay((number * overMs) / count).then(() => streamReply(way, reply))),
    );
  },

  /** The same tool calls as `invokeMany`, with no agent around them. */
  async passMany(work: Work, load: { total: number; width: number }) {
    const calls = scriptOf(work).replies.flatMap(({ content }) => content.flatMap(({ toolUse }) => toolUse ?? []));
    return atOnce(load, async () => {
      for (const toolUse of calls) await way.beforeTool?.({ toolUse });
    });
  },
};

export type AgentHost = typeof commands;

await startTelemetry({ serviceName: 'bench-agent' });
obey(commands);
