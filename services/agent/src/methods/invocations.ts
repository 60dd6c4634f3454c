import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import type { Agent, StreamEvent } from 'hookbus/agent';
import { untilAborted } from 'hookbus/host';
import type { InvokeRequest, InvokeResponse, ResumeRequest } from 'hookbus/proto/agent';
import type { Caller } from '../calls/calls.js';
import type { Conversations } from '../conversations.js';
import { toResponses } from '../wire/events.js';
import { readAnswers, readPrompt, readSessionId } from '../wire/requests.js';

type Start = (agent: Agent) => AsyncIterable<StreamEvent>;

interface Running {
  readonly sessionId: string;
  readonly signal: AbortSignal;
  readonly ended: Promise<unknown>;
}

/** `Invoke` and `Resume`. */
export class Invocations {
  readonly #running = new Set<Running>();

  constructor(private readonly conversations: Conversations) {}

  readonly invoke = async (request: InvokeRequest, caller: Caller<InvokeResponse>): Promise<void> => {
    const sessionId = request.sessionId === '' ? randomUUID() : this.#named(request.sessionId);
    const prompt = readPrompt(request);
    const options = { attributes: request.attributes, signal: caller.signal };
    await this.#run(sessionId, caller, (agent) => agent.stream(prompt, options));
  };

  readonly resume = async (request: ResumeRequest, caller: Caller<InvokeResponse>): Promise<void> => {
    const sessionId = this.#named(request.sessionId);
    const answers = readAnswers(request.answers);
    const options = { attributes: request.attributes, signal: caller.signal };
    await this.#run(sessionId, caller, (agent) => agent.streamResume(answers, options));
  };

  /**
   * An aborted invocation holds its conversation until its After events are done. Its caller can't see that,
   * so the next call waits for it instead of being refused as busy.
   */
  async abandonedEnd(sessionId: string): Promise<void> {
    const abandoned = [...this.#running].filter((other) => other.sessionId === sessionId && other.signal.aborted);
    await Promise.all(abandoned.map(({ ended }) => ended));
  }

  #named(sessionId: string): string {
    this.conversations.requireStorage();
    return readSessionId(sessionId);
  }

  async #run(sessionId: string, caller: Caller<InvokeResponse>, start: Start): Promise<void> {
    const streaming = this.#stream(sessionId, caller, start);
    const running = { sessionId, signal: caller.signal, ended: Promise.allSettled([streaming]) };
    this.#running.add(running);
    await streaming.finally(() => this.#running.delete(running));
  }

  async #stream(sessionId: string, { signal, outbox }: Caller<InvokeResponse>, start: Start): Promise<void> {
    const { agentName, stored } = this.conversations;
    outbox.send({ event: { $case: 'started', value: { sessionId, agent: agentName, stored } } });
    // A hang-up that was sent just before this call may be handled just after it.
    await setImmediate();
    await untilAborted(signal, this.abandonedEnd(sessionId));
    const agent = await untilAborted(signal, this.conversations.open(sessionId));
    for await (const response of toResponses(start(agent))) outbox.send(response);
  }
}
