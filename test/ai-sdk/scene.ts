import { generateText, stepCountIs, streamText, tool } from 'ai';
import { ALL_EVENTS } from 'hookbus';
import { AiSdkHost } from 'hookbus/ai-sdk';
import { ScriptedModel } from 'hookbus/models';
import { z } from 'zod';
import { aiSdkModel } from '../behaviours/hosts/ai-sdk-model.js';

export const CALLS = [
  ['generateText', generateText],
  ['streamText', streamText],
] as const;

export const calling = (...names: string[]) => ({ toolUses: names.map((name) => ({ name })) });
export const guard = (type, judge) => ({ name: 'policy', registerHooks: (hooks) => hooks.addGuard(type, judge) });
export const editor = (type, edit, options?) => ({
  name: 'editor',
  registerHooks: (hooks) => hooks.addCallback(type, edit, options),
});

/** A host with these hooks, a scripted model, and the tools `pay` and `look`. */
export function setUp(call, script, hooks = []) {
  const ran: string[] = [];
  const events: string[] = [];
  const journal = {
    name: 'journal',
    registerHooks(registry) {
      const types = ALL_EVENTS.filter(({ name }) => name.endsWith('Invocation'));
      registry.addObserver(types, ({ type, outcome }) => events.push(outcome ?? type));
    },
  };
  const noting = (name: string, more = {}) =>
    tool({ inputSchema: z.object({}), execute: () => `${name} ${ran.push(name)}`, ...more });
  const model = new ScriptedModel(script);
  const host = new AiSdkHost({ hooks: [journal, ...hooks] });
  const tools = { pay: noting('pay'), look: noting('look') };

  const start = (options = {}, caller = {}) =>
    host.wrap(
      call,
      caller,
    )({
      model: aiSdkModel(model),
      tools,
      stopWhen: stepCountIs(5),
      onError() {},
      ...(!('messages' in options) && { prompt: 'hi' }),
      ...options,
    });

  /** The result, with a stream's promises resolved. It rejects for an error part too. */
  async function send(options?, caller?) {
    const result = await start(options, caller);
    if (call === streamText) for await (const part of result.fullStream) if (part.type === 'error') throw part.error;
    const fields = ['text', 'content', 'steps', 'finishReason', 'providerMetadata', 'totalUsage'];
    const messages = await (result.responseMessages ?? (await result.response).messages);
    return { messages, ...Object.fromEntries(await Promise.all(fields.map(async (key) => [key, await result[key]]))) };
  }
  return { start, send, ran, events, model, tools, noting };
}

/** The message with which the SDK's clients answer every request for approval in a result. */
export function answering({ content }, approved: boolean) {
  const requests = content.filter(({ type }) => type === 'tool-approval-request');
  return {
    role: 'tool',
    content: requests.map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved })),
  };
}

/** A scripted model that notes what the SDK's own interface hands it. */
export function spyOn(script, before = (_options) => {}) {
  const scripted = aiSdkModel(new ScriptedModel(script));
  const requests = [];
  const noting = (method) => async (options) => {
    requests.push(options);
    before(options);
    return scripted[method](options);
  };
  return { requests, model: { ...scripted, doGenerate: noting('doGenerate'), doStream: noting('doStream') } };
}
