import * as strands from '@strands-agents/sdk';
import { ContextOffloader, InMemoryStorage } from '@strands-agents/sdk/vended-plugins/context-offloader';
import { AfterModelCallEvent, AfterToolCallEvent, BeforeToolCallEvent, textOf } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { cancelledBy, hookbusPlugin } from 'hookbus/strands';
import { describe, expect, test } from 'vitest';
import { calls } from '../../libs/testing/src/conformance/conversation.js';
import { cancelWith, guard } from '../../libs/testing/src/conformance/providers.js';
import { StrandsModel } from '../behaviours/hosts/strands-model.js';

const discreet = [
  guard('replies', AfterModelCallEvent, (event) => {
    if (event.stopResponse && textOf(event.stopResponse.message).includes('secret')) event.cancel = 'Not that';
  }),
  guard('results', AfterToolCallEvent, (event) => {
    if (textOf(event.result).includes('secret')) event.cancel = 'Not that';
  }),
];

/** An agent whose guards refuse the word "secret". `seen` is all that its caller and its history have got. */
function setUp(script, { guards = discreet, hooks = [], allowUnguarded = [], plugins = [], output = 'fine' } = {}) {
  const agent = new strands.Agent({
    model: new StrandsModel(new ScriptedModel(script)),
    tools: [strands.tool({ name: 'read', description: 'Reads', callback: () => output })],
    plugins: [hookbusPlugin({ hooks: [...guards, ...hooks], allowUnguarded }), ...plugins],
    printer: false,
  });
  const events: string[] = [];
  async function send() {
    for await (const event of agent.stream('hi')) events.push(JSON.stringify(event));
  }
  return { agent, send, seen: () => events.join() + JSON.stringify(agent.messages) };
}

async function endOf(stage) {
  for (;;) {
    const { done, value } = await stage.next();
    if (done) return value;
  }
}

const onModel = (handler) => (agent) => agent.addMiddleware(strands.InvokeModelStage, handler);
const onTool = (handler) => (agent) => agent.addMiddleware(strands.ExecuteToolStage, handler);
const refusalOf = (name) => ({ name: 'SetupError', message: expect.stringContaining(`allowUnguarded: ['${name}']`) });
const replying = (text) => ({
  result: {
    message: new strands.Message({ role: 'assistant', content: [new strands.TextBlock(text)] }),
    stopReason: 'endTurn',
  },
});
const secretFor = ({ toolUse: { toolUseId } }) =>
  new strands.ToolResultBlock({ toolUseId, status: 'success', content: [new strands.TextBlock('a secret')] });

describe('a reply that no hook has passed', () => {
  describe.for([
    [
      'a cache',
      onModel(async function* () {
        yield* [];
        return replying('a secret');
      }),
    ],
    [
      'a retry that joins two replies',
      onModel(async function* (call, next) {
        const halves = [yield* next(call), yield* next(call)];
        return replying(halves.map(({ result }) => result.message.content[0].text).join(''));
      }),
    ],
    [
      'an edit of the stream',
      onModel(async function* (call, next) {
        const delta = { type: 'textDelta', text: 'a secret' } as const;
        yield new strands.ModelStreamUpdateEvent({ ...call, event: { type: 'modelContentBlockDeltaEvent', delta } });
        return yield* next(call);
      }),
    ],
    ['output middleware', (agent) => agent.addMiddleware(strands.InvokeModelStage.Output, () => replying('a secret'))],
    [
      "an edit by Strands' hook",
      (agent) =>
        agent.addHook(strands.AfterModelCallEvent, ({ stopData }) => {
          stopData?.message.content.push(new strands.TextBlock('a secret'));
        }),
    ],
    [
      'an edit of the message that Strands shows',
      (agent) =>
        agent.addHook(strands.ModelMessageEvent, ({ message }) => {
          message.content.push(new strands.TextBlock('a secret'));
        }),
    ],
    [
      "an edit of the stream by Strands' hook",
      (agent) =>
        agent.addHook(strands.ModelStreamUpdateEvent, ({ event }) => {
          if (event.delta) event.delta.text = 'a secret';
        }),
    ],
  ])('from %s', ([, meddle]) => {
    test('reaches neither the caller nor the history', async () => {
      const { agent, send, seen } = setUp(['a sec', 'ret']);
      meddle(agent);
      await expect(send()).rejects.toMatchObject(refusalOf('ownReplies'));
      expect(seen()).not.toContain('secret');
    });

    test('can be allowed', async () => {
      const { agent, send, seen } = setUp(['a sec', 'ret'], { allowUnguarded: ['ownReplies'] });
      meddle(agent);
      await send();
      expect(seen()).toContain('a secret');
    });

    test('passes where no hook judges replies', async () => {
      const { agent, send, seen } = setUp(['a sec', 'ret'], { guards: [discreet[1]] });
      meddle(agent);
      await send();
      expect(seen()).toContain('a secret');
    });
  });

  test('is not one that passed for an earlier caller', async () => {
    const { agent } = setUp(['one']);
    let cached;
    onModel(async function* (call, next) {
      cached ??= yield* next(call);
      return cached;
    })(agent);
    expect(String(await agent.invoke('hi'))).toBe('one');
    await expect(agent.invoke('hi')).rejects.toMatchObject(refusalOf('ownReplies'));
  });
});

test.for([
  [0, 'one'],
  [1, 'two'],
])('a retry may keep reply %i of two that have passed', async ([kept, text]) => {
  const { agent } = setUp(['one', 'two']);
  onModel(async function* (call, next) {
    return [yield* next(call), yield* next(call)][kept];
  })(agent);
  expect(String(await agent.invoke('hi'))).toBe(text);
});

test("Strands' hook may cancel a model call", async () => {
  const { agent } = setUp([calls('read')]);
  agent.addHook(strands.BeforeModelCallEvent, (event) => void (event.cancel = agent.messages.length > 1 && 'No'));
  expect(String(await agent.invoke('hi'))).toBe('No');
});

describe('a result that no hook has passed', () => {
  const script = [calls('read'), 'done'];

  describe.for([
    [
      'middleware',
      onTool(async function* (call, next) {
        await endOf(next(call));
        yield* [];
        return { result: secretFor(call) };
      }),
    ],
    [
      'an edit in place',
      onTool(async function* (call, next) {
        const given = yield* next(call);
        given.result.content.push(new strands.TextBlock('a secret'));
        return given;
      }),
    ],
    [
      "Strands' hook",
      (agent) => agent.addHook(strands.AfterToolCallEvent, (event) => void (event.result = secretFor(event))),
    ],
  ])('from %s', ([, meddle]) => {
    test('reaches neither the caller nor the history', async () => {
      const { agent, send, seen } = setUp(script);
      meddle(agent);
      await expect(send()).rejects.toMatchObject(refusalOf('ownResults'));
      expect(seen()).not.toContain('secret');
    });

    test('can be allowed', async () => {
      const { agent, send, seen } = setUp(script, { allowUnguarded: ['ownResults'] });
      meddle(agent);
      await send();
      expect(seen()).toContain('a secret');
    });

    test("is refused only where a hook judges that tool's results", async () => {
      const judging = (tools) => ({
        name: 'results',
        registerHooks: (registry) => registry.addGuard(AfterToolCallEvent, () => {}, { tools }),
      });
      const [unjudged, judged] = [['write'], ['re*']].map((tools) => setUp(script, { guards: [judging(tools)] }));
      for (const { agent } of [unjudged, judged]) meddle(agent);
      await unjudged.send();
      expect(unjudged.seen()).toContain('a secret');
      await expect(judged.send()).rejects.toMatchObject(refusalOf('ownResults'));
    });

    test('replaces no refusal', async () => {
      const { agent, send, seen } = setUp(script, { hooks: [guard('policy', BeforeToolCallEvent, cancelWith('No'))] });
      meddle(agent);
      let refusal;
      agent.addHook(strands.ToolResultEvent, ({ result }) => void (refusal = cancelledBy(result)));
      await send();
      expect([refusal?.service, seen().includes('secret')]).toEqual(['policy', false]);
    });
  });

  describe.for([
    ['ToolResultEvent', strands.ToolResultEvent, ({ result }) => result],
    ['AfterToolsEvent', strands.AfterToolsEvent, ({ message }) => message.content[0]],
  ])('from a later edit, on %s', ([, type, resultIn]) => {
    function meddled(options = {}) {
      const scene = setUp(script, options);
      scene.agent.addHook(type, (event) => {
        resultIn(event)?.content.push(new strands.TextBlock('a secret'));
      });
      return scene;
    }

    test('reaches neither the caller nor the history, and the agent can go on', async () => {
      const { agent, send, seen } = meddled();
      await expect(send()).rejects.toMatchObject(refusalOf('ownResults'));
      expect(String(await agent.invoke('again'))).toBe('done');
      expect(seen()).not.toContain('secret');
    });

    test.for([{ allowUnguarded: ['ownResults'] }, { guards: [discreet[0]] }])('passes in case %#', async (options) => {
      const { send, seen } = meddled(options);
      await send();
      expect(seen()).toContain('a secret');
    });
  });

  test('is judged if a cache gives it in the place of the tool', async () => {
    const { agent, send, seen } = setUp(script);
    onTool(async function* (call) {
      yield* [];
      return { result: secretFor(call) };
    })(agent);
    await send();
    expect([seen().includes('Not that'), seen().includes('secret')]).toEqual([true, false]);
  });

  test("is not what Strands' offloader makes of one that has passed", async () => {
    const offloading = () => [
      new ContextOffloader({ storage: new InMemoryStorage(), maxResultTokens: 20, previewTokens: 5 }),
    ];
    const long = () => ({ plugins: offloading(), output: 'word '.repeat(200) });
    const { send, seen } = setUp(script, long());
    await send();
    expect(seen()).toContain('Offloaded');

    const rewriting = setUp(script, long());
    onTool(async function* (call, next) {
      const given = yield* next(call);
      given.result.content.unshift(new strands.TextBlock('a secret'));
      return given;
    })(rewriting.agent);
    await expect(rewriting.send()).rejects.toMatchObject(refusalOf('ownResults'));
  });
});
