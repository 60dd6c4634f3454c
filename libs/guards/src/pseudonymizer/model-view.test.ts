import { textOf, toolUsesOf } from 'hookbus';
import { tool } from 'hookbus/agent';
import { expect, test } from 'vitest';
import { ANN, asText, BO, calling, chat, saying, tokensIn } from '../../test/pseudonyms.js';
import { Pseudonymizer } from './pseudonymizer.js';

const csv = (bytes, name = 'list') => ({ document: { name, format: 'csv', source: { bytes } } });
const utf8 = (text) => new TextEncoder().encode(text);
const user = (...content) => ({ role: 'user', content });
const assistant = (...content) => ({ role: 'assistant', content });
const withoutIds = (text) => text.replace(/_[a-z\d]{12}\]/g, ']');

/** Says where a name is only after "Dear", as a model-based detector may find it in one sentence and miss it in the next. */
const names = (text) =>
  Array.from(text.matchAll(/(?<=Dear )\p{Lu}\p{Ll}+/gu), ({ index, 0: name }) => ({
    label: 'first name',
    start: index,
    end: index + name.length,
  }));

test('a value that was found by its label is hidden wherever else it stands', async () => {
  const phone = '4155550132';
  const described = tool({
    name: 'search',
    description: `Finds ${phone}`,
    inputSchema: { type: 'object', properties: { title: { enum: [phone], default: { of: phone } } } },
    run: () => ({ [phone]: [Number(phone), `id-${phone}`], count: 2 }),
  });
  const messages = [
    user({ text: `Earlier, ${phone}` }),
    assistant({ toolUse: { toolUseId: 'a', name: 'search', input: { id: Number(phone) } } }),
    user({ toolResult: { toolUseId: 'a', content: [{ searchResult: { title: phone, content: [{ text: phone }] } }] } }),
    assistant({ reasoningContent: { reasoningText: { text: `So ${phone}` } } }, { text: `Yes, ${phone}` }),
  ];
  const options = { hooks: [new Pseudonymizer()], systemPrompt: `About ${phone}`, tools: [described], messages };
  const { agent, requests } = chat([calling('search', () => ({})), 'Done'], options);
  await agent.invoke([{ text: `phone: ${phone}` }, csv(utf8(`1,${phone}`), `calls ${phone}`)]);

  const [token, ...others] = tokensIn(requests);
  expect(others).toEqual([]);
  expect(asText(requests)).not.toContain(phone);
  const { messages: sent, systemPrompt, toolSpecs } = requests[1];
  expect(systemPrompt).toBe(`About ${token}`);
  expect(toolSpecs[0].inputSchema).toEqual({
    type: 'object',
    properties: { title: { enum: [token], default: { of: token } } },
  });
  expect(sent[4].content[1]).toEqual(csv(utf8(`1,${token}`), `calls ${token.replace('_', '-')}`));
  expect(sent[6].content[0].toolResult.content).toEqual([{ json: { [token]: [token, `id-${token}`], count: 2 } }]);
  expect(agent.messages.slice(0, 4)).toEqual(messages);
});

test.each([
  ['password: plum-Tree7', 'xplum-Tree7x, PLUM-TREE7', 'x[SECRET]x, [SECRET]'],
  ["password: 'pl\"um/Tree7'", '{"a":"pl\\"um/Tree7"} ?a=pl%22um%2FTree7&b', '{"a":"[SECRET]"} ?a=[SECRET]&b'],
  [`I am ${ANN}`, `/users/ann%40example.com/ and jo${ANN}`, '/users/[EMAIL]/ and [EMAIL]'],
  ['Call (415) 555-0132', 'row 4155550132', 'row [PHONE]'],
  [
    'Dear Ann',
    "Ann's Annual, ann, JoAnn, Ann2, Annさん",
    "[FIRST_NAME]'s Annual, ann, JoAnn, [FIRST_NAME]2, [FIRST_NAME]さん",
  ],
  ['Dear Ann', 'a\\nAnn \u001b[31mAnn %2CAnn', 'a\\n[FIRST_NAME] \u001b[31m[FIRST_NAME] %2C[FIRST_NAME]'],
  ['Dear Ann', 'Dear AnnSmith', 'Dear [FIRST_NAME]Smith'],
  ['Dear Οδυσσέας', 'İİ ΟΔΥΣΣΈΑΣ!', 'İİ [FIRST_NAME]!'],
  ['password: abcd-1234-efgh\npassword: efgh-5678-ijkl', '<abcd-1234-efgh-5678-ijkl>', '<[SECRET]>'],
])('after %j, the model reads %j as %j, and it comes back as it was', async (first, second, read) => {
  const echo = ({ messages }) => textOf(messages.at(-1));
  const { agent, requests } = chat(['Noted', echo], { hooks: [new Pseudonymizer({ detectors: [names] })] });
  await agent.invoke(first);
  expect((await agent.invoke(second)).text).toBe(second);
  expect(withoutIds(echo(requests[1]))).toBe(read);
});

test.each([
  ['Dear Ann', (token) => `${token}s or x${token}${token}, but Annual`],
  ['password: plum-Tree7', (token) => `password: ${token}! Again, password=${token}?`],
  ['Call (415) 555-0132', (token) => `phone: (${token})`],
])('after %j, the model reads its own words as it wrote them', async (prompt, write) => {
  const turns = [calling('search', (token) => ({ password: token, phone: token })), saying(write), 'Bye'];
  const { agent, requests } = chat(turns, { hooks: [new Pseudonymizer({ detectors: [names] })] });
  await agent.invoke(prompt);
  await agent.invoke('Thanks');

  const [token, ...others] = tokensIn(requests);
  expect(others).toEqual([]);
  expect(toolUsesOf(requests[2].messages[1])[0].input).toEqual({ password: token, phone: token });
  expect(textOf(requests[2].messages[3])).toBe(write(token));
});

test('signed reasoning, ids and binary media are sent as they are', async () => {
  const card = '4111111111111111';
  const kept = [
    { reasoningContent: { reasoningText: { text: `Perhaps ${BO}`, signature: card } } },
    { reasoningContent: { redactedContent: utf8(card) } },
    { toolUse: { toolUseId: card, name: 'search', input: {} } },
  ];
  const image = { image: { format: 'png', source: { bytes: utf8(card) } } };
  const messages = [
    user({ text: 'Hi' }),
    assistant(...kept),
    user({ toolResult: { toolUseId: card, content: [image] } }),
  ];
  const { agent, requests } = chat(['Done'], { hooks: [new Pseudonymizer()], messages });
  await agent.invoke(`${card} ${BO}`);
  expect(requests[0].messages.slice(0, 3)).toEqual(messages);
  expect(tokensIn(requests)).toHaveLength(2);
});

test('a document that is not UTF-8 is withheld with the cause, and blocks no turn', async () => {
  const { agent, requests } = chat(['One', 'Two'], { hooks: [new Pseudonymizer()] });
  const bytes = new Uint8Array(Buffer.from(`café,${ANN}`, 'latin1'));
  await agent.invoke([{ text: 'Read this' }, csv(bytes)]);
  await agent.invoke('And?');
  for (const { messages } of requests) expect(asText(messages[0].content[1])).toMatch(/refused: it is not UTF-8/);
  expect(asText(requests)).not.toContain(ANN);
  expect(agent.messages[0].content[1]).toEqual(csv(bytes));
});

test('the detectors read each message once, and a process that starts afresh sends the same request', async () => {
  const read = [];
  const options = { detectors: [(text) => (read.push(text), names(text))] };
  const prompts = ['Cy and Di wrote', `Dear Cy, ask ${ANN}`, 'Cy again', 'Dear Di'];
  const warm = chat([...prompts.map((_, turn) => `Reply ${turn}`), 'End'], { hooks: [new Pseudonymizer(options)] });
  for (const prompt of prompts) await warm.agent.invoke(prompt);
  expect(read.filter((text) => prompts.includes(text))).toEqual(prompts);

  const { messages, conversationState } = warm.agent;
  const cold = chat(['End'], { hooks: [new Pseudonymizer(options)], messages, conversationState });
  await Promise.all([warm.agent.invoke('Bye'), cold.agent.invoke('Bye')]);
  expect(cold.requests[0]).toEqual(warm.requests.at(-1));
  expect(withoutIds(textOf(cold.requests[0].messages[0]))).toBe('[FIRST_NAME] and [FIRST_NAME] wrote');
});

test('two copies of one conversation learn nothing from each other', async () => {
  const hooks = [new Pseudonymizer()];
  const first = chat(['Hello', 'Noted'], { hooks });
  await first.agent.invoke(ANN);
  const { messages, conversationState } = first.agent;
  const second = chat([() => tokensIn(first.requests).join(' ')], { hooks, messages, conversationState });
  await first.agent.invoke(BO);
  expect((await second.agent.invoke('Who?')).text).toBe(`${ANN} ${tokensIn(first.requests)[1]}`);
});

test('in a long conversation, what a process remembers never changes what the model reads', async () => {
  let seed = 11;
  const below = (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
  // Each code turns up bare, before and after the message that labels it.
  const sentence = () =>
    `${below(8) ? 'Order' : 'Code'} ${String(below(60)).padStart(4 + 5 * below(2), '7')} is late. `;
  const options = { patterns: { code: /Code (?<value>\d+)/ } };
  const warm = chat(Array(60).fill(sentence), { hooks: [new Pseudonymizer(options)] });
  await warm.agent.invoke('Hello');
  for (let turn = 1; turn < 60; turn++) {
    const prompt = Array.from({ length: 8 }, sentence).join('');
    const { messages, conversationState } = warm.agent;
    const cold = chat(['End'], { hooks: [new Pseudonymizer(options)], messages, conversationState });
    await Promise.all([warm.agent.invoke(prompt), cold.agent.invoke(prompt)]);
    expect(warm.requests[turn]).toEqual(cold.requests[0]);
  }
  expect(tokensIn(warm.requests).length).toBeGreaterThan(30);
});
