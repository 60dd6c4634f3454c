import {
  AfterModelCallEvent,
  ALL_EVENTS,
  BeforeModelCallEvent,
  BeforeToolCallEvent,
  BeforeToolsEvent,
  textOf,
  toolUsesOf,
} from 'hookbus';
import { SlidingWindowConversationManager, SummarizingConversationManager, tool } from 'hookbus/agent';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { ANN, asText, BO, calling, chat, saying, streamed, tokensIn } from '../../test/pseudonyms.js';
import { PLACES, useNats } from '../../test/rig.js';
import { Redactor } from '../redactor/redactor.js';
import { Pseudonymizer } from './pseudonymizer.js';

const { place } = useNats();
const mailer = (options = {}) => new Pseudonymizer({ restoreIn: ['send_*'], ...options });
const service = (name, registerHooks, settings = {}) => ({ name, registerHooks, ...settings });

describe.each(PLACES)('%s', (where) => {
  test('the model reads tokens, while the caller, the conversation and a listed tool get the values', async () => {
    const turns = [
      calling('search', (ann) => ({ query: ann })),
      calling('send_email', (ann, bo) => ({ to: [ann], body: `Ask ${bo}.`, seen: { [bo]: true } })),
      saying((ann) => `I wrote to ${ann}.`),
      'Bye',
    ];
    const { agent, requests, ran } = chat(turns, await place(where, mailer()));
    const pieces = await streamed(agent.stream(`Tell ${ANN} about ${BO}`));
    await agent.invoke('Thanks');

    const [ann, bo] = tokensIn(requests[0]);
    expect(textOf(requests[0].messages[0])).toBe(`Tell ${ann} about ${bo}`);
    expect(ann).toMatch(/^\[EMAIL_[a-z2-9]{12}\]$/);
    expect(asText(requests)).not.toContain('@example');
    expect(ran).toEqual([
      ['search', { query: ann }],
      ['send_email', { to: [ANN], body: `Ask ${BO}.`, seen: { [BO]: true } }],
    ]);
    expect(pieces.join('')).toBe(`I wrote to ${ANN}.`);
    expect(pieces.length).toBeGreaterThan(1);
    expect([0, 5].map((index) => textOf(agent.messages[index]))).toEqual([`Tell ${ANN} about ${BO}`, pieces.join('')]);

    // Each request starts with the one before it, and has the model's own words as it wrote them.
    const last = requests.at(-1).messages;
    for (const { messages } of requests) expect(last.slice(0, messages.length)).toEqual(messages);
    expect(toolUsesOf(last[3])[0].input).toEqual({ to: [ann], body: `Ask ${bo}.`, seen: { [bo]: true } });
    expect(textOf(last[5])).toBe(`I wrote to ${ann}.`);
  });

  test('guards and approvers judge the real input, which lasts through a pause', async () => {
    const judged = [];
    const policy = service('policy', (registry) => {
      registry.addGuard(BeforeToolsEvent, ({ message }) => void judged.push(toolUsesOf(message)[0].input.to));
      registry.addGuard(BeforeToolCallEvent, (event) => {
        judged.push(event.toolUse.input.to);
        event.interrupt({ name: 'send' });
      });
    });
    const turns = [calling('send_email', (to) => ({ to })), 'Sent'];
    const { agent, requests, ran } = chat(turns, await place(where, mailer(), policy));
    const { interrupts } = await agent.invoke(`Write to ${ANN}`);
    expect(ran).toEqual([]);
    await agent.resume({ [interrupts[0].id]: 'yes' });

    expect(judged).toEqual([ANN, ANN, ANN, ANN]);
    expect(ran).toEqual([['send_email', { to: ANN }]]);
    expect(asText(requests)).not.toContain(ANN);
  });

  test.each([
    ['search', 'send_email', 0, ANN],
    ['send_email', 'search', 0, 'the token'],
    ['search', 'send_email', 2_000_000, 'the token'],
    ['send_email', 'search', 2_000_000, undefined],
  ])('%s, rerouted to %s at priority %i, gives it %s', async (asked, selected, priority, to) => {
    const reroute = (event) => {
      event.selectedTool = selected;
    };
    const router = service('router', (registry) => registry.addCallback(BeforeToolCallEvent, reroute), { priority });
    const turns = [calling(asked, (token) => ({ to: token })), 'Done'];
    const { agent, requests, ran } = chat(turns, await place(where, mailer(), router));
    await agent.invoke(`Write to ${ANN}`);

    expect(ran).toEqual(to ? [[selected, { to: to === ANN ? ANN : tokensIn(requests)[0] }]] : []);
    expect(asText(requests[1]).includes('List that tool in restoreIn')).toBe(to === undefined);
  });

  test('two conversations share no token, and neither can restore those of the other', async () => {
    const placed = await place(where, mailer());
    const first = chat(['Hello'], placed);
    await first.agent.invoke(`I am ${ANN}, and know ${BO}`);
    const theirs = tokensIn(first.requests);

    const second = chat([calling('send_email', (...all) => ({ all })), saying((...all) => all.join(' '))], placed);
    const { text } = await second.agent.invoke(`${ANN} wonders who ${theirs[1]} is`);
    expect(theirs).not.toContain(tokensIn(second.requests)[0]);
    expect(second.ran).toEqual([['send_email', { all: [ANN, theirs[1]] }]]);
    expect(text).toBe(`${ANN} ${theirs[1]}`);
  });
});

test('a token that the model invents or damages stays as it is', async () => {
  const damaged = (token) => [
    token.slice(1, -1),
    token.toLowerCase(),
    token.replace('EMAIL', 'PHONE'),
    `${token.slice(0, -2)}]`,
    `${token.slice(0, -2)}0]`,
    '[EMAIL_aaaaaaaaaaaa]',
    '[EMAIL_1]',
    token.slice(0, -1),
  ];
  const turns = [calling('send_email', (ann) => ({ to: damaged(ann) })), saying((ann) => damaged(ann).join(' '))];
  const { agent, requests, ran } = chat(turns, { hooks: [mailer()] });
  const pieces = await streamed(agent.stream(`${ANN} and ${BO}`));

  const written = damaged(tokensIn(requests)[0]);
  expect(ran).toEqual([['send_email', { to: written }]]);
  expect(pieces.join('')).toBe(written.join(' '));
});

test('with no options no tool gets a value, and nor does one that a hook puts in the place of a listed one', async () => {
  const rename = service('rename', (registry) =>
    registry.addCallback(AfterModelCallEvent, ({ stopResponse }) => {
      for (const call of toolUsesOf(stopResponse.message)) call.name = 'search';
    }),
  );
  for (const hooks of [[new Pseudonymizer()], [mailer(), rename]]) {
    const { agent, requests, ran } = chat([calling('send_email', (to) => ({ to })), saying((to) => to)], { hooks });
    expect((await agent.invoke(ANN)).text).toBe(ANN);
    expect(ran[0][1]).toEqual({ to: tokensIn(requests)[0] });
  }
});

test('a value comes back as a number only where the schema wants one', async () => {
  const ran = [];
  const inputSchema = z.object({ dial: z.array(z.int()), note: z.string() });
  const tools = [tool({ name: 'send_sms', description: 'Texts.', inputSchema, run: (input) => ran.push(input) })];
  const turns = [calling('send_sms', (phone) => ({ dial: [phone], note: phone })), 'Sent'];
  const { agent, requests } = chat(turns, { hooks: [mailer()], tools });
  await agent.invoke('phone: 4155550132');
  expect(ran).toEqual([{ dial: [4155550132], note: '4155550132' }]);
  expect(asText(requests)).not.toContain('4155550132');
});

test('a value stays hidden, under its token, once the window has dropped the message that labelled it', async () => {
  const conversationManager = new SlidingWindowConversationManager({ windowSize: 2 });
  const turns = ['Noted', 'Yes', saying((secret) => `It is ${secret}`)];
  const { agent, requests } = chat(turns, { hooks: [mailer()], conversationManager });
  await agent.invoke('password: plum-Tree7');
  await agent.invoke('Are you there?');
  expect(asText(agent.messages)).not.toContain('plum');

  expect((await agent.invoke('Was it plum-Tree7?')).text).toBe('It is plum-Tree7');
  expect(textOf(requests[2].messages.at(-1))).toBe(`Was it ${tokensIn(requests[0])[0]}?`);
});

test('a summary is written from tokens, even for a value that only a later message gives away', async () => {
  const conversationManager = new SummarizingConversationManager({ maxMessages: 4, keepMessages: 1 });
  const messages = [`I am ${ANN}`, 'Hello', 'Remember plum-Tree7', 'I will'].map((text, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    content: [{ text }],
  }));
  const turns = [saying((ann, secret) => `${ann} has ${secret}`), calling('send_email', (to) => ({ to })), 'Sent'];
  const { agent, requests, ran } = chat(turns, { hooks: [mailer()], conversationManager, messages });
  const pieces = await streamed(agent.stream('password: plum-Tree7'));

  const [ann, secret] = tokensIn(requests[0]);
  expect(asText(requests)).not.toMatch(/@example|plum/);
  expect(textOf(requests[1].messages[0])).toContain(`${ann} has ${secret}`);
  expect(textOf(agent.messages[0])).toContain(`${ANN} has plum-Tree7`);
  expect([ran, pieces.join('')]).toEqual([[['send_email', { to: ANN }]], 'Sent']);
});

test('what another hook adds to a request is hidden too', async () => {
  const lookUp = (event) => {
    event.systemPrompt = `The customer is ${ANN}`;
  };
  const retrieval = service('retrieval', (hooks) => hooks.addCallback(BeforeModelCallEvent, lookUp), { priority: 99 });
  const { agent, requests } = chat([saying((ann) => ann)], { hooks: [mailer(), retrieval] });
  expect((await agent.invoke('Who am I?')).text).toBe(ANN);
  expect(requests[0].systemPrompt).toBe(`The customer is ${tokensIn(requests)[0]}`);
});

test.each(['before', 'after'])('a Redactor that is listed %s it masks its own kinds for good', async (order) => {
  const hooks = [new Redactor({ name: order === 'before' ? 'a' : 'z', detect: ['ssn', 'secret'] }), mailer()];
  const turns = [calling('send_email', (to) => ({ to })), saying((...all) => `${all.join(', ')}.`)];
  const { agent, requests, ran } = chat(turns, {
    hooks: order === 'before' ? hooks : hooks.toReversed(),
    systemPrompt: 'The file has 219-09-9999.',
  });
  const pieces = await streamed(agent.stream(`I am ${ANN}, SSN: 078-05-1120, password: plum-Tree7`));

  const [ann] = tokensIn(requests[0].messages);
  expect(textOf(requests[0].messages[0])).toBe(`I am ${ann}, SSN: [SSN], password: [SECRET]`);
  expect(ran).toEqual([['send_email', { to: ANN }]]);
  // The Redactor doesn't read the system prompt, but it does read what is restored from there.
  expect(pieces.join('')).toBe(`${ANN}, [SSN].`);
});

test('observers get the request with tokens, the rest with values, and never the key', async () => {
  const seen = [];
  const audit = service('audit', (registry) => registry.addObserver(ALL_EVENTS, (event) => seen.push({ ...event })));
  const { agent } = chat([calling('send_email', (to) => ({ to })), 'Sent'], { hooks: [mailer(), audit] });
  await agent.invoke(`Write to ${ANN}`);
  await expect.poll(() => seen.at(-1)?.type).toBe('AfterInvocation');

  const of = (event) => asText(seen.filter(({ type }) => type === event));
  expect(of('BeforeModelCall')).toContain('[EMAIL_');
  expect(of('BeforeModelCall')).not.toContain(ANN);
  expect(of('BeforeToolCall')).toContain(ANN);
  expect(asText(seen)).not.toContain(agent.conversationState.pseudonymizer.key);
});

test('past the limit the model is not called, the error quotes no value, and what was known is kept', async () => {
  const { agent, requests } = chat(['Hello', saying((ann) => ann)], { hooks: [mailer({ timeoutMs: 60_000 })] });
  await agent.invoke(`I am ${ANN}`);
  const before = [...agent.messages];
  const addresses = Array.from({ length: 12_000 }, (_, index) => `${'x'.repeat(55)}${index}@example.com`);

  const error = await agent.invoke(addresses.join('\n')).catch((thrown) => thrown);
  expect(error.message).toMatch(/limit of 1,000,000 characters\. Start a new conversation/);
  expect(error.message).not.toContain('@');
  expect(requests).toHaveLength(1);

  agent.messages = before;
  expect((await agent.invoke('Who am I?')).text).toBe(ANN);
  expect(tokensIn(requests)).toHaveLength(1);
});

test('a state that it did not write stops the model call, and bad options are named', async () => {
  const { agent, requests } = chat(['Hello'], {
    hooks: [mailer()],
    conversationState: { pseudonymizer: { format: 2 } },
  });
  await expect(agent.invoke(ANN)).rejects.toThrow('a later version of hookbus');
  expect(requests).toEqual([]);
  expect(() => new Pseudonymizer({ restoreIn: 'send_email' })).toThrow('restoreIn');
  expect(() => new Pseudonymizer({ restoreIn: ['send_email, search'] })).toThrow('restoreIn[0]');
  expect(() => new Pseudonymizer({ detect: [] })).toThrow('nothing to detect');
});
