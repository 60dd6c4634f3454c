import { BeforeModelCallEvent, type BeforeToolCallEvent, textOf } from 'hookbus';
import { Agent, SessionManager } from 'hookbus/agent';
import { Pseudonymizer } from 'hookbus/guards';
import { expect, onTestFinished } from 'vitest';
import { ANN, asText, calling, chat, office, saying, streamed, tokensIn } from '../../libs/guards/test/pseudonyms.js';
import { newStrandsAgent, StrandsSubject } from '../behaviours/hosts/strands-agent.js';
import { gate, guard } from '../bus/support/agents.js';
import { test } from '../bus/support/rig.js';
import { startHookbus } from '../support/processes.js';

const PHONE = '4155550132';
const approval = guard('approval', (event: BeforeToolCallEvent) => void event.interrupt({ name: 'send' }));

async function startReplica({ nats, namespace }) {
  const env = { NATS_URL: nats.url, HOOKBUS_NAMESPACE: namespace };
  const replica = startHookbus(['worker', 'test/pseudonyms/fixtures/privacy.ts'], { env });
  onTestFinished(async () => void (await replica.stop()));
  await replica.waitFor(/"ready"/);
  return replica;
}

test('a replica that is killed in the middle of a token is replaced, and no text is lost', async ({ rig }) => {
  const replicas = await Promise.all([startReplica(rig), startReplica(rig)]);
  const serving = Promise.any(replicas.map((replica) => replica.waitFor(/serving/).then(() => replica)));
  const killed = gate();
  const { model: scripted, tools, ran } = office([calling('send_email', (to) => ({ to })), 'Sent']);
  const model = {
    modelId: 'slow',
    provider: 'test',
    async generate(request, options) {
      const reply = await scripted.generate(request, options);
      if (scripted.requests.length > 1) return reply;
      const text = `Writing to ${tokensIn(request)[0]}. `;
      options.onText(text.slice(0, 20));
      await killed.opened;
      options.onText(text.slice(20));
      return { ...reply, message: { role: 'assistant', content: [{ text }, ...reply.message.content] } };
    },
  };

  const pieces = [];
  for await (const event of new Agent({ model, tools, bus: await rig.bus() }).stream(`Write to ${ANN}`)) {
    if (event.type !== 'text' || pieces.push(event.text) > 1) continue;
    await (await serving).stop('SIGKILL');
    killed.open();
  }
  expect(pieces[0]).toBe('Writing to ');
  expect(pieces.join('')).toBe(`Writing to ${ANN}. Sent`);
  expect(ran).toEqual([['send_email', { to: ANN }]]);
  expect(asText(scripted.requests)).not.toContain(ANN);
  expect(tokensIn(scripted.requests)).toHaveLength(1);
});

test('a stored conversation keeps its tokens and its pause when the worker, the agent and NATS restart', async ({
  rig,
}) => {
  const nats = await rig.ownServer();
  const start = async (turns) => {
    const [replica, bus] = await Promise.all([startReplica(rig), rig.bus()]);
    const hooks = [new SessionManager({ store: bus.sessions }), approval];
    return { replica, bus, ...chat(turns, { bus, hooks, sessionId: 'talk' }) };
  };
  const before = await start(['Noted', calling('send_email', (phone, to) => ({ to, body: phone }))]);
  await before.agent.invoke(`phone: ${PHONE}`);
  const { interrupts } = await before.agent.invoke(`Write to ${ANN}`);
  await Promise.all([before.replica.stop('SIGKILL'), before.bus.close()]);
  await nats.restart();

  const after = await start([saying((phone, to) => `${to} has ${phone}`), 'Yes']);
  const { text } = await after.agent.resume({ [interrupts[0].id]: 'yes' });
  after.agent.hooks.addHook({ name: 'forget', registerHooks: keepOnlyThePrompt });
  await after.agent.invoke(`Is it ${PHONE}?`);

  expect(text).toBe(`${ANN} has ${PHONE}`);
  expect(after.ran).toEqual([['send_email', { to: ANN, body: PHONE }]]);
  expect(after.requests[0].messages.slice(0, 3)).toEqual(before.requests[1].messages);
  expect(after.requests[1].messages.map(textOf)).toEqual([`Is it ${tokensIn(before.requests)[0]}?`]);
});

function keepOnlyThePrompt(registry) {
  registry.addCallback(BeforeModelCallEvent, (event) => {
    event.messages = event.messages.slice(-1);
  });
}

test('the tail shows decisions without values, and never the key', async ({ rig }) => {
  await rig.serve(new Pseudonymizer({ restoreIn: ['send_email'] }));
  const [bus, operator] = await Promise.all([rig.bus(), rig.operator()]);
  const heard = { decisions: [], content: [] };
  for (const [detail, list] of Object.entries(heard)) {
    onTestFinished(await operator.tail((decision) => list.push(decision), { content: detail === 'content' }));
  }
  const keys = [];
  await expect
    .poll(async () => {
      const { agent } = chat([calling('send_email', (to) => ({ to })), saying((to) => to)], { bus });
      await streamed(agent.stream(`Write to ${ANN}`));
      keys.push(agent.conversationState.pseudonymizer.key);
      return Object.values(heard).map((list) => new Set(list.map(({ name }) => name)).has('hide'));
    })
    .toEqual([true, true]);
  await expect.poll(() => heard.content.map(({ name }) => name)).toContain('check-route');

  expect(asText(heard.decisions)).not.toContain(ANN);
  expect(asText(heard.content.filter(({ name }) => name === 'hide'))).not.toContain(ANN);
  for (const key of keys) expect(asText(heard)).not.toContain(key);
});

test.for(['local', 'remote'])(
  'a Strands agent streams, pauses and is restored, with %s hooks',
  async (where, { rig }) => {
    const pseudonymizer = () => new Pseudonymizer({ restoreIn: ['send_email'] });
    if (where === 'remote') await rig.serve(pseudonymizer());
    const bus = await rig.bus();
    const start = (turns, config = {}) => {
      const { model, tools, ran } = office(turns);
      const hooks = [approval, ...(where === 'local' ? [pseudonymizer()] : [])];
      const agent = newStrandsAgent({ model, tools, bus, hooks, systemPrompt: `The phone: ${PHONE}` }, config);
      return { agent, subject: new StrandsSubject(agent), requests: model.requests, ran };
    };
    const announceAndCall = (request) => ({
      ...saying((to) => `Writing to ${to} now.`)(request),
      ...calling('send_email', (to) => ({ to }))(request),
    });
    const first = start([announceAndCall, 'Sent']);
    const events = [];
    for await (const event of first.subject.stream(`Write to ${ANN}`)) events.push(event);
    await first.subject.resume({ [events.at(-1).result.interrupts[0].id]: 'yes' });

    const pieces = await streamed(events);
    expect(pieces.join('')).toBe(`Writing to ${ANN} now.`);
    expect(pieces.length).toBeGreaterThan(1);
    expect(first.ran).toEqual([['send_email', { to: ANN }]]);

    const { messages, appState } = first.agent;
    const second = start([saying((to, phone) => `${to} ${phone}`)], { messages, appState: appState.getAll() });
    expect((await second.subject.invoke('Who?')).text).toBe(`${ANN} ${PHONE}`);
    expect(second.requests[0].messages.slice(0, 3)).toEqual(first.requests[1].messages);
    expect(asText([first.requests, second.requests])).not.toMatch(/@example|4155550132/);
  },
);
