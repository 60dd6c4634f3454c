import { credentials, type ServiceError, status } from '@grpc/grpc-js';
import { AgentServiceClient, type InvokeResponse } from 'hookbus/proto/agent';
import type { Receipt } from '../check/evidence.js';
import type { Order } from '../order.js';
import type { Member } from '../rig/member.js';
import { PATIENCE_MS } from '../until.js';

type Reply = Pick<Receipt, 'results' | 'answer' | 'failure'> & { readonly untouched: boolean };

const DIRECT = { 'grpc.enable_http_proxy': 0 };

/** A gRPC client with what a load balancer would add: a call that an agent never took goes to the next. */
export class AgentClients {
  readonly #clients = new Map<Member, AgentServiceClient>();

  async invoke(agents: readonly Member[], sessionId: string, order: Order): Promise<Receipt> {
    const sent = { order: order.id, calls: order.calls, sessionId, startedAt: Date.now() };
    let receipt: Omit<Receipt, 'endedAt'> = { ...sent, agent: '', results: [], failure: { code: 'no_agent' } };
    for (const agent of agents) {
      const { untouched, ...reply } = await this.#call(agent, sessionId, order);
      receipt = { ...sent, ...reply, agent: agent.name };
      if (!untouched) break;
    }
    return { ...receipt, endedAt: Date.now() };
  }

  close(): void {
    for (const client of this.#clients.values()) client.close();
  }

  async #call(agent: Member, sessionId: string, order: Order): Promise<Reply> {
    const client =
      this.#clients.get(agent) ?? new AgentServiceClient(agent.address, credentials.createInsecure(), DIRECT);
    this.#clients.set(agent, client);
    const request = { prompt: JSON.stringify(order), content: [], sessionId, attributes: { order: order.id } };
    const results: string[] = [];
    let started = false;
    let answer: string | undefined;
    try {
      const responses: AsyncIterable<InvokeResponse> = client.invoke(request, { deadline: Date.now() + PATIENCE_MS });
      for await (const { event } of responses) {
        started = true;
        if (event?.$case === 'toolResult') results.push(event.value.toolUseId);
        if (event?.$case === 'result') answer = event.value.text;
      }
      return { results, answer, untouched: false };
    } catch (error) {
      const { code, details, metadata } = error as ServiceError;
      const own = metadata.get('hookbus-code')[0]?.toString();
      const failure = { code: own ?? (code === status.DEADLINE_EXCEEDED ? 'hung' : status[code]), message: details };
      return { results, failure, untouched: !started && code === status.UNAVAILABLE };
    }
  }
}
