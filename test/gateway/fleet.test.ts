import { AfterModelCallEvent, BeforeInvocationEvent, BeforeModelCallEvent, BeforeToolCallEvent } from 'hookbus';
import { Pseudonymizer } from 'hookbus/guards';
import { expect, test } from 'vitest';
import { callback, scripted, text, textOf } from './support.js';

/** Hooks that were written for agents, and meet the gateway because they serve a whole fleet. */

const prompt = () => ({ role: 'user', content: [{ text: 'Be brief' }] });

test('a hook that hides a tool and adds to the system prompt still hides it, and the operator is told once', async () => {
  const hook = callback(BeforeModelCallEvent, (event) => {
    event.toolSpecs = event.toolSpecs.filter(({ name }) => name !== 'send_email');
    event.systemPrompt = `${event.systemPrompt}\nBe brief.`;
  });
  const { call, client, received, warnings } = await scripted([hook], {
    tools: [{ name: 'do' }, { name: 'send_email' }],
  });
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['do']);
  expect(textOf(await call({}, 'send_email'))).toContain('no tool named');
  expect([textOf(await call({})), received('tools/call').length]).toEqual(['done', 1]);
  expect(warnings).toMatchObject([{ service: 'hook', event: 'BeforeModelCall', field: 'systemPrompt' }]);
});

test.for([
  { type: BeforeInvocationEvent, field: 'messages', add: ({ messages }) => messages.push(prompt()) },
  { type: BeforeModelCallEvent, field: 'messages', add: ({ messages }) => messages.push(prompt()) },
  {
    type: AfterModelCallEvent,
    field: 'stopResponse',
    add: (event) => event.stopResponse.message.content.push({ text: 'Bye' }),
  },
])('words that are added on $type.name are left out, and reported', async ({ type, field, add }) => {
  const { call, warnings } = await scripted([callback(type, (event) => void add(event))]);
  expect(await call({})).toEqual({ content: [text('done')] });
  expect(warnings).toMatchObject([{ event: type.name, field }]);
});

test('a hook that puts words in the place of a call or of its result refuses it', async () => {
  const noCall = callback(
    AfterModelCallEvent,
    ({ stopResponse }) => void (stopResponse.message.content = [{ text: 'No' }]),
  );
  const first = await scripted([noCall]);
  expect([(await first.call({})).isError, first.received('tools/call')]).toEqual([true, []]);
  const second = await scripted([callback(BeforeModelCallEvent, (event) => void (event.messages = [prompt()]))]);
  expect(await second.call({})).toEqual({ content: [text(expect.stringContaining('withheld'))], isError: true });
});

test('parallel requests take turns with conversationState', async () => {
  const counts = [];
  async function count({ conversationState: state }) {
    state.calls = (state.calls ?? 0) + 1;
    counts.push(state.calls);
    await new Promise(setImmediate);
  }
  const { call } = await scripted([callback(BeforeToolCallEvent, count, { history: true })]);
  await Promise.all([1, 2, 3, 4].map(() => call({})));
  expect(counts).toEqual([1, 2, 3, 4]);
});

test('a Pseudonymizer restores the tokens of all parallel requests', async () => {
  const slowDetector = () => new Promise<[]>((resolve) => setImmediate(resolve, []));
  const { call, received } = await scripted([new Pseudonymizer({ restoreIn: ['do'], detectors: [slowDetector] })]);
  const mails = ['ann', 'bo', 'cy', 'di', 'ed', 'flo'].map((name) => `${name}@example.com`);
  const results = await Promise.all(mails.map((mail) => call({ result: { content: [text(mail)] } })));
  expect(JSON.stringify(results)).not.toContain('@');
  await call({ to: results.map(textOf) });
  expect(received('tools/call').at(-1).params.arguments.to).toEqual(mails);
});
