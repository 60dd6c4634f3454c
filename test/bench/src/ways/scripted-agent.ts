import { randomUUID } from 'node:crypto';
import { setImmediate as socketsWritten } from 'node:timers/promises';
import { type Message, toolUsesOf } from 'hookbus';
import { Agent, SessionManager, SlidingWindowConversationManager, type ToolContext, tool } from 'hookbus/agent';
import type { Model } from 'hookbus/models';
import { fingerprint, type ModelCall, SERVICES, stamp, type ToolCall } from '../work/hook-bodies.js';
import type { Script, Work } from '../work/script.js';
import type { Way } from './way.js';

/** The agent that every way runs: a real `Agent`, on a model and a tool that answer at once and check the hooks' marks. */

export interface Outcome {
  readonly ms: number;
  /** How many calls reached the tool with every mark. */
  readonly toolsRun: number;
  /** How many messages the last model call had. */
  readonly messages: number;
  /** For personal work: the prompt's address as the model read it, and as the tool then got it. */
  readonly modelRead: string;
  readonly toolGot: string;
}

const SYSTEM_PROMPT = 'You are a careful analyst.';

/** By session, so that the tools are made once, as in a service. */
const toolsInUse = new Map<string, (input: Record<string, unknown>, context: ToolContext) => Promise<string>>();
const tools = ['run_sql', 'send_email'].map((name) =>
  tool({
    name,
    description: `The ${name} tool.`,
    inputSchema: { type: 'object' },
    run: (input, toolContext) => toolsInUse.get(toolContext.context.sessionId)?.(input, toolContext),
  }),
);

/** The clock runs from before the `Agent` is made until its last message to a worker is on the socket. */
export async function invoke(way: Way, { stored, personal, anonymous }: Work, script: Script): Promise<Outcome> {
  const sessionId = stored?.sessionId ?? randomUUID();
  let [replies, toolsRun, messages] = [0, 0, 0];
  let [modelRead, toolGot] = ['', ''];
  const model: Model = {
    modelId: 'instant',
    provider: 'bench',
    async generate(request) {
      checkModelCall(way, way.beforeModel ? await way.beforeModel(request) : request);
      messages = request.messages.length;
      if (personal) modelRead ||= lastWordOf(request.messages);
      const scripted = script.replies[replies++] as Message;
      const message = personal ? mentioning(modelRead, scripted) : scripted;
      return { message, stopReason: toolUsesOf(message).length > 0 ? 'tool_use' : 'end_turn' };
    },
  };
  toolsInUse.set(sessionId, async (input, { toolUseId }) => {
    const call = { toolUse: { toolUseId, name: 'run_sql', input } };
    if (!mayRun(way, way.beforeTool ? await way.beforeTool(call) : call)) return 'Refused.';
    toolsRun++;
    if (personal) toolGot = String(input.to);
    return script.toolOutputs.get(toolUseId) as string;
  });

  const started = performance.now();
  await new Agent({
    model,
    tools,
    sessionId,
    bus: way.bus,
    systemPrompt: SYSTEM_PROMPT,
    messages: script.earlier,
    maxTurns: script.replies.length,
    hooks: stored ? [new SessionManager({ store: way.sessions }), ...way.providers] : way.providers,
    conversationManager: stored ? fullWindowOf(stored.window) : false,
  }).invoke(script.prompt, { attributes: anonymous ? {} : { user: 'u1' } });
  await socketsWritten();
  const ms = performance.now() - started;
  toolsInUse.delete(sessionId);
  return { ms, toolsRun, messages, modelRead, toolGot };
}

/** It drops no more than it must, so that every turn has the stated number of messages. */
function fullWindowOf(windowSize: number) {
  return new SlidingWindowConversationManager({ windowSize, trimTo: windowSize });
}

function lastWordOf(messages: readonly Message[]): string {
  const text = messages.at(-1)?.content[0]?.text ?? '';
  return text.slice(text.lastIndexOf(' ') + 1);
}

function mentioning(to: string, { role, content }: Message): Message {
  return {
    role,
    content: content.map(({ text, toolUse }) =>
      toolUse
        ? { toolUse: { ...toolUse, input: { ...toolUse.input, to } } }
        : { text: `${text} I will write to ${to} now.` },
    ),
  };
}

function checkModelCall({ marks }: Way, { messages, systemPrompt }: ModelCall): void {
  const sent = fingerprint(messages);
  const stamps = marks.includes('modelCallback') ? SERVICES.map((service) => stamp(service, sent)) : [];
  if (systemPrompt !== SYSTEM_PROMPT + stamps.join('')) {
    throw new Error(`The hooks did not read what the model was sent, which is ${sent}: ${systemPrompt}`);
  }
}

function mayRun({ marks }: Way, { toolUse, cancel }: ToolCall): boolean {
  return !cancel && (!marks.includes('toolCallback') || SERVICES.every((service) => toolUse.input[`limit${service}`]));
}
