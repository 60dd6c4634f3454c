import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BeforeInvocationEvent, BeforeToolCallEvent, textOf } from 'hookbus';
import { tool } from 'hookbus/agent';
import { connectBus, connectOperator, serveHooks } from 'hookbus/bus';
import { DecisionLog } from 'hookbus/guards';
import { serveConsole } from 'hookbus/internal/console';
import { ScriptedModel } from 'hookbus/models';
import { serveAgent } from 'hookbus/server';
import { send as post } from './send.js';

/** `ann` is a customer, `vic` views, `ops` operates and `boss` approves. The agent doesn't let `ops` approve. */
const PEOPLE = ['ann', 'vic', 'ops', 'boss'];
export const RIGHTS = { viewers: ['vic'], operators: ['ops'], approvers: ['boss', 'ops'] };

export const tokenOf = (name) => `token-of-${name}-0123456789`;

export function policy(version, { limit = 1000, asks = true, answers = [] } = {}) {
  return {
    name: 'policy',
    version,
    registerHooks(registry) {
      const refuseLarge = (event) => {
        const { dollars, note = 'Over the limit' } = event.toolUse.input;
        if (dollars > limit) event.cancel = note;
      };
      registry.addGuard(BeforeToolCallEvent, refuseLarge, { name: 'limit' });
      const ask = (event) => {
        const answer = event.interrupt({ name: 'refund', reason: 'A refund needs approval', expiresInMs: 7_200_000 });
        answers.push({ answer, by: event.answeredBy('refund'), caller: event.context.identity });
        if (answer !== true) event.cancel = 'Not approved';
      };
      if (asks) registry.addGuard(BeforeToolCallEvent, ask, { name: 'approve', tools: ['refund'] });
    },
  };
}

const privacy = {
  name: 'privacy',
  registerHooks: (registry) =>
    registry.addCallback(
      BeforeInvocationEvent,
      ({ messages }) => void (messages[0] && (messages[0].content[0].text += ' ')),
      {
        name: 'mask',
      },
    ),
};

/** A bus of its own, to which a test adds what it needs. `close` stops it all. `logins` are for a confined server. */
export async function openSite(nats, logins: { operator?; worker?; agent? } = {}) {
  const where = { servers: nats.url, namespace: randomUUID().slice(0, 8), ...logins.operator };
  const asWorker = { ...where, ...logins.worker };
  const folder = mkdtempSync(join(tmpdir(), 'hookbus-console-'));
  const tokensFile = join(folder, 'tokens.json');
  writeFileSync(tokensFile, JSON.stringify(Object.fromEntries(PEOPLE.map((name) => [name, tokenOf(name)]))));
  const opened = [];
  const keep = (part) => (opened.unshift(part), part);
  const serve = async (provider, more = {}) => keep(await serveHooks(provider, { ...asWorker, drainMs: 0, ...more }));

  return {
    where,
    tokensFile,
    serve,
    operator: keep(await connectOperator(where)),
    console: async (options = {}) => keep(await serveConsole({ nats: where, port: 0, ...options })),

    /** The shop's hooks and agent. Its model makes the call that the prompt spells out. */
    async shop(security: object = { tokensFile, approvers: ['boss'] }, { ca }: { ca?: string } = {}) {
      const answers = [];
      const ran = [];
      const log = keep(new DecisionLog({ attributes: ['tenant'], nats: asWorker }));
      await Promise.all([serve(policy('1.0.0', { answers })), serve(privacy), serve(log)]);
      const tools = ['credit', 'refund'].map((name) =>
        tool({ name, description: name, inputSchema: { type: 'object' }, run: (input) => String(ran.push(input)) }),
      );
      const turn = ({ messages }) =>
        messages.at(-1).content[0].toolResult ? 'Done' : { toolUses: [JSON.parse(textOf(messages.at(-1)))] };
      const bus = keep(await connectBus({ ...where, ...logins.agent }));
      const definition = { name: 'shop', tools, model: new ScriptedModel([turn], { repeat: true }) };
      const agent = keep(await serveAgent(definition, { port: 0, httpPort: 0, bus, ...security }));

      async function send(
        name,
        input,
        { tenant = 'acme', headers = { authorization: `Bearer ${tokenOf('ann')}` } } = {},
      ) {
        const body = JSON.stringify({ prompt: JSON.stringify({ name, input }), attributes: { tenant } });
        const response = await post(`${agent.httpUrl}/v1/invoke`, { headers, body, ca });
        if (response.status !== 200) throw new Error(JSON.stringify(response.body));
      }
      return { agent, answers, ran, send };
    },

    async close() {
      for (const part of opened) await part.close();
      rmSync(folder, { recursive: true });
    },
  };
}
