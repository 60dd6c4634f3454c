import { AfterInvocationEvent, BeforeInvocationEvent, BeforeModelCallEvent, textOf } from 'hookbus';
import { SessionManager, SlidingWindowConversationManager } from 'hookbus/agent';
import { SessionRecord } from 'hookbus/proto/bus';
import { describe } from 'vitest';
import { chatAgent, provider } from './support/agents.js';
import { test } from './support/rig.js';
import { logStream, read, records, say, stored } from './support/sessions.js';

/** Keeps the rest of a prompt that starts with "keep ", forgets it on "forget", and notes what it finds each time. */
function keeper(found: unknown[] = []) {
  const keep = ({ messages, conversationState: state }) => {
    found.push(state.kept);
    const prompt = textOf(messages.at(-1));
    if (prompt.startsWith('keep ')) state.kept = prompt.slice(5).split('').reverse().join('');
    if (prompt === 'forget') delete state.kept;
  };
  return provider('keeper', (registry) => registry.addCallback(BeforeModelCallEvent, keep), { history: true });
}

describe.concurrent("a stored conversation's state", () => {
  test('is written once, with the next message, and outlasts the window in any process', async ({ rig, expect }) => {
    const bus = await rig.bus();
    const found = [];
    const conversationManager = new SlidingWindowConversationManager({ windowSize: 2 });
    const options = { hooks: [keeper(found)], conversationManager };
    for (const prompt of ['hello', 'keep terces', 'one', 'two']) await say(bus, 's', prompt, options);
    await say(await rig.bus(), 's', 'forget', options);
    await say(bus, 's', 'three', options);
    expect(found).toEqual([undefined, undefined, 'secret', 'secret', 'secret', undefined]);

    const holders = (await records(rig)).filter(({ content }) => content.state);
    expect(holders.map(({ content }) => [content.state, content.messages.map(textOf)])).toEqual([
      [{ kept: 'secret' }, ['ok']],
    ]);
  });

  test('is in format 4, which earlier releases refuse, only once there is one', async ({ rig, expect }) => {
    const bus = await rig.bus();
    const lastFormats = [];
    for (const prompt of ['hello', 'keep terces', 'more']) {
      await say(bus, 's', prompt, { hooks: [keeper()] });
      lastFormats.push((await records(rig)).at(-1).format);
    }
    expect(lastFormats).toEqual([1, 4, 4]);
    expect(JSON.stringify([await read(bus, 's'), await bus.sessions.list()])).not.toContain('secret');
  });

  test('is stored when no message follows the change', async ({ rig, expect }) => {
    const count = ({ conversationState: state }) => void (state.turns = (state.turns ?? 0) + 1);
    const hooks = [
      provider('counter', (registry) => registry.addCallback(AfterInvocationEvent, count), { history: true }),
    ];
    await say(await rig.bus(), 's', 'one', { hooks });
    const agent = chatAgent(stored(await rig.bus(), 's', hooks));
    await agent.invoke('two');
    expect(agent.conversationState).toEqual({ turns: 2 });
  });

  test('goes with its conversation, also from an agent that still holds it', async ({ rig, expect }) => {
    const bus = await rig.bus();
    const found = [];
    const agent = chatAgent(stored(bus, 's', [keeper(found)]));
    await agent.invoke('keep terces');
    await bus.sessions.delete({ agent: 'agent', sessionId: 's' });
    agent.messages = [];
    await agent.invoke('again');
    expect(found).toEqual([undefined, undefined]);
    expect(JSON.stringify(await records(rig))).not.toContain('secret');
  });

  test("starts from the agent's option only if the conversation is new", async ({ rig, expect }) => {
    const bus = await rig.bus();
    const found = [];
    for (const kept of ['first', 'second'])
      await say(bus, 's', 'hi', { hooks: [keeper(found)], conversationState: { kept } });
    expect(found).toEqual(['first', 'first']);
  });

  test('is never taken for empty when its record is gone', async ({ rig, expect }) => {
    const bus = await rig.bus();
    await say(bus, 's', 'keep terces', { hooks: [keeper()] });
    await say(bus, 's', 'more');
    const { js, streams } = await rig.client();
    const last = await streams.getMessage(logStream(rig), { seq: (await records(rig)).length });
    await js.publish(last.subject, SessionRecord.encode({ ...SessionRecord.decode(last.data), stateAt: 1 }).finish());
    await expect(say(await rig.bus(), 's', 'again')).rejects.toMatchObject({ cause: { code: 'corrupt' } });
  });

  test('fails the invocation if the store drops it', async ({ expect }) => {
    const session = {
      history: undefined,
      pending: undefined,
      save: async ({ history }) => void (session.history = history),
      release: async () => {},
    };
    const sessions = new SessionManager({ store: { claim: async () => session } });
    const write = (event) => void (event.conversationState.key = 1);
    const writer = provider('writer', (hooks) => hooks.addCallback(BeforeInvocationEvent, write), { history: true });
    expect((await chatAgent({ hooks: [sessions] }).invoke('hi')).text).toBe('ok');
    await expect(chatAgent({ hooks: [sessions, writer] }).invoke('hi')).rejects.toThrow('must store `state`');
  });
});
