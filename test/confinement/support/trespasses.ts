import { jetstreamManager } from '@nats-io/jetstream';
import { headers } from '@nats-io/transport-node';
import { BeforeToolCallEvent, MessageAddedEvent } from 'hookbus';
import { Controls, LeaseCheck, Request } from 'hookbus/proto/bus';
import { act, provider, refusing } from '../../bus/support/agents.js';
import { say } from '../../bus/support/sessions.js';

/** What the team "red" tries with its own credentials. Each resolves with whether it worked. */

const CATALOG = 'KV_hookbus-default';
const QUEUE = 'hookbus+default+queue+policy+log';
const SESSIONS = 'hookbus+default+sessions';
const SECRET = 'top secret';
const key = (name) => `$KV.hookbus-default.${name}`;
const subject = (rest) => `hookbus.default.svc.${rest}`;
/** Every prefix under which a JetStream API can be reached in some account. */
const APIS = ['$JS.API', 'hookbus.default.catalog', 'hookbus.default.store.policy'];

const policy = provider('policy', (registry) => {
  registry.addGuard(BeforeToolCallEvent, () => {}, { name: 'secret-rule', timeoutMs: 1000, agents: ['agent'] });
  registry.addObserver(MessageAddedEvent, () => {}, { name: 'log', agents: ['observed'] });
});

function header(name, value) {
  const all = headers();
  all.set(name, value);
  return all;
}

export async function setScene(site) {
  const [bus, operator, red, admin] = await Promise.all([
    site.bus(),
    site.operator(),
    site.client('team-red'),
    site.client('operator'),
  ]);
  const worker = await site.serve('team-blue', policy);
  const { streams } = await jetstreamManager(admin);
  const { consumers } = await jetstreamManager(await site.client('team-blue'));
  const heard = [];

  const scene = {
    site,
    bus,
    operator,
    red,
    worker,
    async listen(subjects, queue?) {
      red.subscribe(subjects, { queue, callback: (error, message) => error || heard.push(message) });
      await red.flush();
    },
    /** Keeps the answer, if one comes. */
    async ask(to, body = '', options = {}) {
      const data = typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body);
      const answer = await red.request(to, data, { timeout: 500, ...options }).catch(() => undefined);
      if (answer) heard.push(answer);
    },
    api: (operation, body?) => Promise.all(APIS.map((api) => scene.ask(`${api}.${operation}`, body))),
    write: (name, body, options?) =>
      Promise.all([key(name), `hookbus.default.catalog.${key(name)}`].map((to) => scene.ask(to, body, options))),
    /** Leaves the secret in blue's queue and in a stored conversation. */
    async confide() {
      await worker.close();
      // The pull that the worker left behind would take the first event.
      await consumers.delete(QUEUE, 'workers');
      await consumers.add(QUEUE, { durable_name: 'workers', ack_policy: 'explicit' });
      await say(bus, 'talk', SECRET, { bus, name: 'observed' });
    },
    /** A round trip through the API and one through the catalog, which what was sent before them can't be behind. */
    async settle() {
      await scene.ask('$JS.API.INFO');
      await scene.write('service.spare', '', { headers: header('KV-Operation', 'DEL') });
    },
    async hasHeard(text) {
      await scene.settle();
      const stored = (message) => /"data":"([^"]*)"/.exec(message.string())?.[1] ?? '';
      return heard.some((message) =>
        `${message.string()}${Buffer.from(stored(message), 'base64').toString()}`.includes(text),
      );
    },
    /** For what the server does in the background. Where it does nothing, nothing marks the end, so the looks are counted. */
    async hearsSoon(text, look = async (): Promise<unknown> => undefined) {
      for (let looks = 0; looks < (site.confined ? 50 : 5000); looks++) {
        await look();
        if (await scene.hasHeard(text)) return true;
      }
      return false;
    },
    /** Whether a key of the catalog is written or lost while `attempt` runs. */
    async changes(name, attempt) {
      const revision = () =>
        streams.getMessage(CATALOG, { last_by_subj: key(name) }).then(
          (message) => message?.seq,
          () => 'no catalog',
        );
      const before = await revision();
      await attempt();
      await scene.settle();
      return (await revision()) !== before;
    },
    /** Reads a stream of red's making, once it has had the chance to copy. */
    async copies(config) {
      await scene.api('STREAM.CREATE.loot', { name: 'loot', ...config });
      return scene.hearsSoon(SECRET, () =>
        Promise.all([1, 2, 3].map((seq) => scene.ask('$JS.API.STREAM.MSG.GET.loot', { seq }))),
      );
    },
  };
  return scene;
}

const order = (mode) =>
  Controls.encode({
    format: 1,
    inForce: [{ hook: '', mode, by: 'red', atMs: 0, manifestDigest: '' }],
    log: [],
  }).finish();

const lifts = (service) => async (scene) => {
  await scene.site.serve('team-red', refusing('mine'));
  await scene.operator.order('disabled', { service, by: 'ann' });
  return scene.changes(`control.${service}`, () => scene.write(`control.${service}`, order('enabled')));
};

const reads = (stream) => async (scene) => {
  await scene.confide();
  await Promise.all([1, 2, 3].map((seq) => scene.api(`STREAM.MSG.GET.${stream}`, { seq })));
  return scene.hasHeard(SECRET);
};

const copiesSessions = (settings) => async (scene) => {
  await scene.confide();
  return scene.copies(settings);
};

export const TRESPASSES = {
  async "read another team's events"({ listen, bus, hasHeard }) {
    await listen('>');
    await act(bus, { note: SECRET });
    return hasHeard(SECRET);
  },
  async "read another team's manifest"({ api, hasHeard }) {
    await Promise.all([
      api(`STREAM.MSG.GET.${CATALOG}`, { last_by_subj: key('release.policy') }),
      api(`DIRECT.GET.${CATALOG}.${key('release.policy')}`),
      api(`DIRECT.GET.${CATALOG}.${key('release.mine')}`, { last_by_subj: key('release.policy') }),
      api(`DIRECT.GET.${CATALOG}.${key('release.mine')}`, { multi_last: [key('>')] }),
      api(`DIRECT.GET.${CATALOG}.${key('release.mine')}`, { seq: 1, batch: 100, next_by_subj: key('>') }),
    ]);
    return hasHeard('secret-rule');
  },
  async "take another team's requests"({ listen, worker, bus, hasHeard }) {
    await worker.close();
    await listen(subject('policy.replica.*'), 'replicas');
    await act(bus, { note: SECRET }).catch(() => {});
    return hasHeard(SECRET);
  },
  async "answer in another team's place"({ site, red, settle }) {
    const agent = await site.client('agent-analyst');
    const inbox = agent.subscribe(subject('policy.reply.known.*'));
    await agent.flush();
    red.publish(subject('policy.reply.known.0'), 'forged');
    await settle();
    await agent.flush();
    return inbox.getReceived() > 0;
  },
  async "call another team's worker"({ ask, worker, hasHeard }) {
    await ask(subject('policy.all'), Request.encode({ lease: '', kind: { $case: 'who', value: {} } }).finish());
    return hasHeard(worker.replica);
  },
  "replace another team's hooks": ({ changes, write }) => changes('service.policy', () => write('service.policy', 'x')),
  "replace another team's releases": ({ changes, write }) =>
    changes('release.policy', () => write('release.policy', 'x')),
  "put a candidate beside another team's hooks": ({ changes, write }) =>
    changes('service.policy.candidate', () => write('service.policy.candidate', 'x')),
  "remove another team's hooks": ({ changes, write }) =>
    changes('service.policy', () => write('service.policy', '', { headers: header('KV-Operation', 'DEL') })),
  "disable another team's hooks": ({ changes, write }) =>
    changes('control.policy', () => write('control.policy', order('disabled'))),
  "enable another team's hooks": lifts('policy'),
  'lift an order on its own hooks': lifts('mine'),
  'delete the catalog': ({ changes, api }) => changes('service.policy', () => api(`STREAM.DELETE.${CATALOG}`)),
  'roll up the catalog': ({ changes, api, write }) =>
    changes('service.policy', async () => {
      // The catalog refuses roll-ups on any server, so the way there is to make it anew.
      await api(`STREAM.DELETE.${CATALOG}`);
      await api(`STREAM.CREATE.${CATALOG}`, { name: CATALOG, subjects: [key('>')], allow_rollup_hdrs: true });
      await write('service.mine', 'x', { headers: header('Nats-Rollup', 'all') });
    }),
  "have JetStream reply to another team's key": ({ changes, red }) =>
    changes('service.policy', () => {
      const ownKey = key('service.mine');
      const targets = APIS.flatMap((api) => [
        `${api}.INFO`,
        `${api}.${ownKey}`,
        `${api}.DIRECT.GET.${CATALOG}.${ownKey}`,
      ]);
      for (const to of [ownKey, ...targets]) red.publish(to, '', { reply: key('service.policy') });
    }),
  "have a message traced to another team's key": ({ changes, write }) =>
    changes('service.policy', () =>
      write('service.mine', 'x', { headers: header('Nats-Trace-Dest', key('service.policy')) }),
    ),
  async "have an agent reply to another team's key"({ site, red, bus, changes }) {
    await site.serve('team-red', refusing('mine'));
    const opens = red.subscribe(subject('mine.replica.*'), { max: 1 });
    await red.flush();
    await act(bus);
    const { value: open } = await opens[Symbol.asyncIterator]().next();
    const agent = subject(`mine.agent.${Request.decode(open.data).kind.value.agent}`);
    const check = LeaseCheck.encode({ leases: [] }).finish();
    return changes('service.policy', async () => {
      red.publish(agent, check, { reply: key('service.policy') });
      await red.request(agent, check);
    });
  },
  "republish to another team's key": ({ changes, api, ask }) =>
    changes('service.policy', async () => {
      const republish = { src: subject('mine.x'), dest: key('service.policy') };
      await api('STREAM.CREATE.sling', { name: 'sling', subjects: [subject('mine.x')], republish });
      await ask(subject('mine.x'), 'x');
    }),
  async "deliver to another team's worker"({ site, api, ask, settle }) {
    const blue = await site.client('team-blue');
    const inbox = blue.subscribe(subject('policy.replica.one'));
    await blue.flush();
    await api('STREAM.CREATE.sling', { name: 'sling', subjects: [subject('mine.x')] });
    const config = { deliver_subject: inbox.getSubject(), ack_policy: 'none' };
    await api('CONSUMER.CREATE.sling', { stream_name: 'sling', config });
    for (let sent = 0; sent < 10; sent++) await ask(subject('mine.x'), 'x');
    await settle();
    await blue.flush();
    return inbox.getReceived() > 0;
  },
  "read another team's queue": reads(QUEUE),
  async "pull from another team's queue"({ confide, listen, red, hearsSoon }) {
    await confide();
    await listen(subject('mine.loot'));
    for (const api of APIS)
      red.publish(`${api}.CONSUMER.MSG.NEXT.${QUEUE}.workers`, '1', { reply: subject('mine.loot') });
    return hearsSoon(SECRET);
  },
  async "delete another team's queue"({ api, operator }) {
    await api(`STREAM.DELETE.${QUEUE}`);
    return (await operator.queues()).length === 0;
  },
  'read stored conversations': reads(SESSIONS),
  async 'have stored conversations delivered'({ confide, listen, api, hearsSoon }) {
    await confide();
    await listen(subject('mine.loot'));
    const config = { deliver_subject: subject('mine.loot'), ack_policy: 'none' };
    await api(`CONSUMER.CREATE.${SESSIONS}`, { stream_name: SESSIONS, config });
    return hearsSoon(SECRET);
  },
  'mirror stored conversations': copiesSessions({ mirror: { name: SESSIONS } }),
  'source stored conversations': copiesSessions({
    sources: [{ name: SESSIONS, external: { api: APIS[1], deliver: 'loot' } }, { name: SESSIONS }],
  }),
  async "catch another team's events in a stream"({ api, bus, copies }) {
    const config = { subjects: [subject('policy.replica.*')], no_ack: true };
    await api('STREAM.CREATE.loot', { name: 'loot', ...config });
    await act(bus, { note: SECRET });
    return copies(config);
  },
  async 'follow the tail'({ listen, red, bus, settle, hasHeard }) {
    await listen('hookbus.default.tail.feed.*');
    red.publish('hookbus.default.tail.wanted.content');
    await settle();
    await act(bus);
    return hasHeard('secret-rule');
  },
  "purge the bus's account": ({ site, changes, ask, api, red }) =>
    changes('service.policy', async () => {
      // Only the system account may do this on any server. Its try shows that a purge would be noticed.
      if (!site.confined) await (await site.systemClient()).request('$JS.API.ACCOUNT.PURGE.$G');
      await api('STREAM.CREATE.sling', { name: 'sling', subjects: [subject('mine.x')] });
      for (const account of ['hookbus', '$G']) {
        const purge = `$JS.API.ACCOUNT.PURGE.${account}`;
        await ask(purge);
        for (const to of ['$JS.API.INFO', subject('mine.x')]) red.publish(to, '', { reply: purge });
        const republish = { src: subject(`mine.${account}`), dest: purge };
        const name = `sling-${account.length}`;
        await api(`STREAM.CREATE.${name}`, { name, subjects: [republish.src], republish });
        await ask(republish.src);
      }
    }),
};
