import { credentials, Metadata, type ServiceError, status } from '@grpc/grpc-js';
import { AgentServiceClient, type InvokeResponse } from 'hookbus/proto/agent';
import { callsOf, type Receipt } from '../check/evidence.js';
import type { Order } from '../order.js';
import { CALLER, MANAGER, type Person } from '../people.js';
import type { Member } from '../rig/member.js';
import { PATIENCE_MS } from '../until.js';

type Sent = Pick<Receipt, 'order' | 'calls' | 'sessionId' | 'resumed'>;
type Reply = Pick<Receipt, 'received' | 'pieces' | 'answer' | 'results' | 'questions' | 'failure'> & {
  readonly untouched: boolean;
};
type Call = (client: AgentServiceClient) => AsyncIterable<InvokeResponse>;

const DIRECT = { 'grpc.enable_http_proxy': 0 };

/** A gRPC client with what a load balancer would add: a call that an agent never took goes to the next. */
export class AgentClients {
  readonly #clients = new Map<Member, AgentServiceClient>();

  /** Takes the bearer tokens, by identity. */
  constructor(private readonly tokens: Readonly<Record<string, string>>) {}

  invoke(agents: readonly Member[], sessionId: string | undefined, order: Order): Promise<Receipt> {
    const attributes = { ...CALLER.attributes, order: order.id };
    const request = { prompt: JSON.stringify(order), content: [], sessionId: sessionId ?? '', attributes };
    const sent = { order: order.id, calls: order.calls, sessionId };
    return this.#balance(agents, sent, (client) => client.invoke(request, ...this.#as(CALLER)));
  }

  /** The manager answers all the questions of a pause. */
  resume(agents: readonly Member[], paused: Receipt): Promise<Receipt> {
    const { order, calls, sessionId = '', questions = [] } = paused;
    const answers = questions.map(({ id, call }) => ({
      interruptId: id,
      value: { $case: 'text' as const, value: callsOf(paused, 'approved').includes(call) ? 'yes' : 'no' },
    }));
    const request = { sessionId, answers, attributes: { ...MANAGER.attributes, order } };
    const sent = { order, calls, sessionId, resumed: true };
    return this.#balance(agents, sent, (client) => client.resume(request, ...this.#as(MANAGER)));
  }

  close(): void {
    for (const client of this.#clients.values()) client.close();
  }

  #as({ identity }: Person): [Metadata, { deadline: number }] {
    const metadata = new Metadata();
    metadata.set('authorization', `Bearer ${this.tokens[identity]}`);
    return [metadata, { deadline: Date.now() + PATIENCE_MS }];
  }

  async #balance(agents: readonly Member[], sent: Sent, call: Call): Promise<Receipt> {
    const startedAt = Date.now();
    let outcome: Omit<Reply, 'untouched'> & { agent: string } = {
      agent: '',
      received: '',
      pieces: [],
      results: [],
      failure: { code: 'no_agent' },
    };
    for (const agent of agents) {
      const { untouched, ...reply } = await this.#call(agent, call);
      outcome = { ...reply, agent: agent.name };
      if (!untouched) break;
    }
    return { ...sent, ...outcome, startedAt, endedAt: Date.now() };
  }

  async #call(agent: Member, call: Call): Promise<Reply> {
    const client =
      this.#clients.get(agent) ?? new AgentServiceClient(agent.address, credentials.createInsecure(), DIRECT);
    this.#clients.set(agent, client);
    const results: string[] = [];
    const pieces: (string | null)[] = [];
    let received = '';
    let answer: string | undefined;
    let questions: Receipt['questions'];
    try {
      for await (const { event } of call(client)) {
        received += JSON.stringify({ event });
        if (event?.$case === 'text') pieces.push(event.value);
        if (event?.$case === 'reset') pieces.push(null);
        if (event?.$case === 'result') answer = event.value.text;
        if (event?.$case === 'toolResult') results.push(event.value.toolUseId);
        if (event?.$case === 'result' && event.value.stopReason === 'interrupt')
          questions = event.value.interrupts.map(({ id, toolUses }) => ({ id, call: toolUses[0]?.toolUseId ?? '' }));
      }
      return { received, pieces, answer, results, questions, untouched: false };
    } catch (error) {
      const { code, details, metadata } = error as ServiceError;
      const own = metadata.get('hookbus-code')[0]?.toString();
      const failure = { code: own ?? (code === status.DEADLINE_EXCEEDED ? 'hung' : status[code]), message: details };
      const untouched = received === '' && code === status.UNAVAILABLE;
      received += JSON.stringify([details, metadata.getMap()]);
      return { received, pieces, results, failure, untouched };
    }
  }
}
