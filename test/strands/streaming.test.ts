import * as strands from '@strands-agents/sdk';
import { AfterInvocationEvent, AfterModelCallEvent, ModelTextEvent } from 'hookbus';
import { cancelledBy, hookbusPlugin } from 'hookbus/strands';
import { expect, onTestFinished, test, vi } from 'vitest';
import { aborted, callback, fail, guard } from '../../libs/testing/src/conformance/providers.js';

const START = { type: 'modelContentBlockStartEvent' };
const STOP = { type: 'modelContentBlockStopEvent' };
const delta = (delta) => ({ type: 'modelContentBlockDeltaEvent', delta });
const text = (text) => delta({ type: 'textDelta', text });

/** Streams these events. At a function it waits for what that returns. */
class EventModel extends strands.Model {
  signal: AbortSignal;

  constructor(private readonly events: unknown[]) {
    super();
  }

  updateConfig() {}

  getConfig() {
    return { modelId: 'events', contextWindowLimit: 100_000 };
  }

  async *stream(_messages, { cancelSignal }) {
    this.signal = cancelSignal;
    yield { type: 'modelMessageStartEvent', role: 'assistant' };
    for (const event of this.events) {
      if (typeof event === 'function') await event(cancelSignal);
      else yield event;
    }
    yield { type: 'modelMessageStopEvent', stopReason: 'endTurn' };
  }
}

/** `heard` is all that a Strands hook got of the model's stream. */
function setUp(events, hooks, config = {}) {
  const model = new EventModel(events);
  const agent = new strands.Agent({ model, printer: false, plugins: [hookbusPlugin({ hooks })], ...config });
  const heard = [];
  agent.addHook(strands.ModelStreamUpdateEvent, ({ event }) => {
    heard.push(event.delta?.text ?? event.delta?.type ?? event.type.replace(/model|Content|Event/g, ''));
  });
  const hearing = (piece) => () => vi.waitUntil(() => heard.includes(piece), { timeout: 15_000, interval: 1 });
  return { agent, model, heard, hearing };
}

const mask = callback('mask', ModelTextEvent, (event) => void (event.text = event.text.replaceAll('secret', '***')));
const noSecret = guard(
  'policy',
  ModelTextEvent,
  (event) => void (event.cancel = event.text.includes('secret') && 'No'),
);

test("Strands' stream, hooks, printer and messages get the masked text, while the model is at work", async () => {
  const events = [START, text('A sec'), text('ret. The'), () => hearing('A ***. ')(), text(' secret'), STOP];
  const { agent, heard, hearing } = setUp(events, [mask], { printer: true });
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  onTestFinished(() => write.mockRestore());

  const streamed = [];
  for await (const event of agent.stream('hi')) streamed.push(JSON.stringify(event));

  expect(heard).toEqual(['MessageStart', 'BlockStart', 'A ***. ', 'The ***', 'BlockStop', 'MessageStop']);
  expect(streamed.join()).not.toContain('sec');
  expect(write.mock.calls.flat().join('').trim()).toBe('A ***. The ***');
  expect(agent.messages.at(-1).content).toEqual([new strands.TextBlock('A ***. The ***')]);
});

test('each block of text is let go at its end, and reasoning keeps its place in the message', async () => {
  const reasoning = [START, delta({ type: 'reasoningContentDelta', text: 'Hm', signature: 's' }), STOP];
  const events = [...reasoning, START, text('One secret'), STOP, () => hearing('One ***')(), START, text('Two'), STOP];
  const { agent, heard, hearing } = setUp(events, [mask]);

  const { lastMessage } = await agent.invoke('hi');

  expect(heard.filter((mark) => !mark.startsWith('Block'))).toEqual([
    'MessageStart',
    'One ***',
    'Two',
    'Hm',
    'MessageStop',
  ]);
  expect(lastMessage.content).toMatchObject([{ text: 'Hm', signature: 's' }, { text: 'One ***' }, { text: 'Two' }]);
});

test('cited text is masked, and keeps its citations', async () => {
  const citations = [{ title: 'Report', source: 'a', sourceContent: [], location: { type: 'web', url: 'a' } }];
  const events = [START, text('A secret.'), delta({ type: 'citationsDelta', citations, content: [] }), STOP];
  const { agent, heard } = setUp(events, [mask]);

  const { lastMessage } = await agent.invoke('hi');

  expect(heard.filter((mark) => mark.startsWith('A '))).toEqual(['A ***.']);
  expect(lastMessage.content).toMatchObject([{ citations, content: [{ text: 'A ***.' }] }]);
});

test('a hook on AfterModelCall still holds the reply, which is then shown in its own order', async () => {
  const events = [START, delta({ type: 'reasoningContentDelta', text: 'Hm' }), STOP, START, text('A secret. '), STOP];
  let heardBefore;
  const whole = callback('whole', AfterModelCallEvent, () => void (heardBefore = [...heard]));
  const { agent, heard } = setUp(events, [mask, whole]);

  await agent.invoke('hi');

  expect(heardBefore).toEqual([]);
  expect(heard.filter((mark) => !mark.startsWith('Block'))).toEqual(['MessageStart', 'Hm', 'A ***. ', 'MessageStop']);
});

test('a cancel stops the model, voids what was shown and stores nothing of the reply', async () => {
  const events = [START, text('Fine. '), () => hearing('Fine. ')(), text('A secret. '), aborted];
  const { agent, model, heard, hearing } = setUp(events, [noSecret]);

  const { stopReason, lastMessage } = await agent.invoke('hi');

  expect([stopReason, cancelledBy(lastMessage).service, model.signal.aborted]).toEqual(['cancelled', 'policy', true]);
  expect(heard).toEqual([
    'MessageStart',
    'BlockStart',
    'Fine. ',
    'MessageStart',
    'BlockStart',
    '',
    'BlockStop',
    'MessageStop',
  ]);
  expect(agent.messages.map(({ role }) => role)).toEqual(['user']);
});

test('a failure stops the model, and shows nothing that the hook has not passed', async () => {
  const { agent, model, heard } = setUp([START, text('A secret. '), aborted], [guard('down', ModelTextEvent, fail)]);

  await expect(agent.invoke('hi')).rejects.toMatchObject({ code: 'threw', service: 'down', event: 'ModelText' });

  expect([model.signal.aborted, heard, agent.messages.length]).toEqual([true, [], 1]);
});

test('a caller that leaves the stream stops the model, and each step is closed', async () => {
  const ends = [];
  const note = ({ type, error }) => void ends.push(`${type} ${error.code}`);
  const witnesses = [AfterModelCallEvent, AfterInvocationEvent].map((type) =>
    callback(type.name, type, note, { holdStream: false }),
  );
  const { agent, model } = setUp([START, text('Fine. '), aborted], [mask, ...witnesses]);

  for await (const event of agent.stream('hi')) if (event.event?.delta) break;

  expect([model.signal.aborted, ends]).toEqual([true, ['AfterModelCall aborted', 'AfterInvocation aborted']]);
});

test('the agent works again after a cancel', async () => {
  const events = [START, text('A secret. '), aborted];
  const { agent } = setUp(events, [noSecret]);
  await agent.invoke('hi');
  events.splice(1, 2, text('Fine'), STOP);
  expect(String(await agent.invoke('again'))).toBe('Fine');
});
