// However caches, replicas and histories change, every hook sees exactly the conversation.
import fc from 'fast-check';
import { BeforeModelCallEvent, MessageAddedEvent } from 'hookbus';
import { encodeJson } from 'hookbus/internal/values';
import { Request } from 'hookbus/proto/bus';
import { expect } from 'vitest';
import { digestOfSession } from '../../libs/bus/src/wire/digests.js';
import { chatAgent, provider } from './support/agents.js';
import { test } from './support/rig.js';
import { stored } from './support/sessions.js';
import { listenIn } from './support/traffic.js';

const SERVICES = ['editor', 'reader'];
/** Room for no conversation, for about one, and for all. */
const CACHE_BYTES = [0, 40_000, 10_000_000];

const image = (seed) => ({ image: { format: 'png', source: { bytes: new Uint8Array(200).fill(seed) } } });
/** Conversations start alike and repeat themselves, so that equal messages meet in every way. */
const opening = () =>
  Array.from({ length: 30 }, (_, index) => ({
    role: index % 2 ? 'assistant' : 'user',
    content: [{ text: `secret ${index % 7} `.repeat(30) }, ...(index % 10 === 0 ? [image(index)] : [])],
  }));

const EDITS = {
  none() {},
  rewrite: (messages, at) => void (messages[at % messages.length].content[0].text = `edit ${at % 5}`),
  swap(messages, at) {
    const [a, b] = [messages[at % messages.length], messages[0]];
    [a.content[0], b.content[0]] = [b.content[0], a.content[0]];
  },
  trim: (messages) => void (messages.length > 6 && messages.splice(0, 2)),
  repeat: (messages) => void (messages.length > 2 && messages.unshift(...structuredClone(messages.slice(0, 2)))),
};

const edit = fc.record({ how: fc.constantFrom(...Object.keys(EDITS)), at: fc.nat(50) });
const mishap = fc.constantFrom('none', 'none', 'none', 'evict', 'kill', 'delete', 'kill in the turn');
const turn = fc.record({
  session: fc.constantFrom('stored-1', 'stored-2', 'in-memory'),
  process: fc.nat(1),
  mishap,
  victim: fc.nat(3),
  cache: fc.constantFrom(...CACHE_BYTES),
  history: edit,
  messages: edit,
});

function hide(messages) {
  for (const { content } of messages) content[0].text = content[0].text.replaceAll('secret 3', 'hidden');
}

test.for([1, 2, 3])('seed %i', { timeout: 120_000 }, async (seed, { rig }) => {
  /** What the hooks saw and left in this turn, by the place in the chain. */
  let views = {};
  const look = (place, value) => void (views[place] = encodeJson(value));
  const hooks = {
    editor(registry) {
      registry.addCallback(BeforeModelCallEvent, ({ messages, context: { attributes } }) => {
        look('editor got', messages);
        hide(messages);
        EDITS[attributes.messages.how](messages, attributes.messages.at);
        look('editor left', messages);
      });
      const editHistory = ({ history, message, context: { attributes } }) => {
        if (message.role !== 'user') return;
        look('history got', history);
        EDITS[attributes.history.how](history, attributes.history.at);
        look('history left', history);
      };
      registry.addCallback(MessageAddedEvent, editHistory, { history: true });
    },
    reader(registry) {
      const read = ({ messages, history }) => (look('reader got', messages), look('reader history', history));
      registry.addGuard(BeforeModelCallEvent, read, { history: true });
    },
  };
  const serve = (slot, cacheBytes) => {
    const name = SERVICES[slot % 2];
    return rig.serve(provider(name, hooks[name], { timeoutMs: 30_000 }), { cacheBytes });
  };
  const replicas = [];
  for (const slot of [0, 1, 2, 3]) replicas.push(await serve(slot, CACHE_BYTES[2]));
  const buses = [await rig.bus(), await rig.bus()];
  const [{ nats }, during] = await Promise.all([rig.client(), listenIn(rig)]);

  let inTurn = async () => {};
  const witness = provider(
    'witness',
    (registry) => {
      const first = { priority: -1, history: true };
      const onAdded = ({ message, history }) => void (message.role === 'user' && look('history sent', history));
      registry.addCallback(MessageAddedEvent, onAdded, first);
      const onCall = ({ messages, history }) => (look('sent', messages), look('history', history), inTurn());
      registry.addCallback(BeforeModelCallEvent, onCall, first);
    },
    { timeoutMs: 30_000 },
  );
  const settings = { conversationManager: false, messages: opening() };
  const inMemory = chatAgent({ ...settings, bus: buses[0], sessionId: 'in-memory', hooks: [witness] });

  async function play({ session: sessionId, process, mishap, victim, cache, history, messages }, index) {
    const kill = async () => {
      await replicas[victim].close();
      replicas[victim] = await serve(victim, cache);
    };
    const session = { agent: 'agent', sessionId };
    const forget = Request.encode({ lease: '', kind: { $case: 'forget', value: digestOfSession(session) } }).finish();
    if (mishap === 'evict') nats.publish(rig.subject(SERVICES[victim % 2], 'all'), forget);
    if (mishap === 'kill') await kill();
    if (mishap === 'delete') await buses[1 - process].sessions.delete(session);
    inTurn = mishap === 'kill in the turn' ? kill : async () => {};
    // Its user may edit an agent's messages in place between invocations.
    EDITS[messages.how](inMemory.messages, history.at);

    const bus = buses[process];
    const agent =
      sessionId === 'in-memory' ? inMemory : chatAgent({ ...settings, bus, ...stored(bus, sessionId, [witness]) });
    views = {};
    await agent.invoke(`prompt ${index % 4}`, { attributes: { history, messages } });
    const model = encodeJson(agent.model.requests.at(-1).messages);
    expect(Object.keys(views)).toHaveLength(9);
    expect(views).toMatchObject({
      'history got': views['history sent'],
      'history left': views.history,
      'editor got': views.sent,
      'editor left': model,
      'reader got': model,
      'reader history': views.history,
    });
  }

  const heard = await during(async () => {
    for (const [index, step] of fc.sample(turn, { seed, numRuns: 60 }).entries()) await play(step, index);
  });
  // Both hits and misses were tried.
  const count = (wanted) => heard.filter(({ kind }) => kind === wanted).length;
  expect(count('held') - count('recall')).toBeGreaterThan(0);
  expect(heard.filter(({ kind, bytes }) => kind === 'call' && !bytes.includes('secret')).length).toBeGreaterThan(30);
});
