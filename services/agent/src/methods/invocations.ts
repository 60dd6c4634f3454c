import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { isSpanContextValid, trace } from '@opentelemetry/api';
import type { Agent, InvokeOptions } from 'hookbus/agent';
import { IDENTITY_ATTRIBUTE } from 'hookbus/internal/approvals';
import { untilAborted } from 'hookbus/internal/async';
import type { Caller } from 'hookbus/internal/serving';
import { holdsNoContent, Refusal, Withheld } from 'hookbus/internal/serving';
import type { Conversations } from '../conversations.js';
import { APPROVER_ATTRIBUTE, type Approvers, forApprover, reservedToApprovers } from '../security/approvers.js';
import type { InvokeRequest, ResumeRequest, RunEvent } from './api.js';
import { joinText, toRunEvents } from './events.js';
import { readAnswers, readAttributes, readPrompt, readSessionId } from './requests.js';

type Start = (agent: Agent) => AsyncIterable<RunEvent>;

interface Running {
  readonly sessionId: string;
  readonly signal: AbortSignal;
  readonly ended: Promise<unknown>;
}

/** `Invoke` and `Resume`. */
export class Invocations {
  readonly #running = new Set<Running>();

  constructor(
    private readonly conversations: Conversations,
    private readonly approvers: Approvers,
  ) {}

  readonly invoke = async (request: InvokeRequest, caller: Caller<RunEvent>): Promise<void> => {
    const sessionId = request.sessionId === '' ? randomUUID() : this.#named(request.sessionId);
    const prompt = readPrompt(request);
    const options = onBehalfOf(caller.identity, readAttributes(request.attributes), caller.signal);
    await this.#run(sessionId, caller, (agent) => toRunEvents(agent.stream(prompt, options)));
  };

  readonly resume = async (request: ResumeRequest, caller: Caller<RunEvent>): Promise<void> => {
    const sessionId = this.#named(request.sessionId);
    const answers = readAnswers(request.answers);
    const { identity, signal } = caller;
    const attributes = readAttributes(request.attributes);
    if (!this.approvers.reserved) {
      const options = onBehalfOf(identity, attributes, signal);
      return this.#run(sessionId, caller, (agent) => toRunEvents(agent.streamResume(answers, options)));
    }

    const owner = await this.#ownerToAnswerFor(sessionId, identity);
    caller.logged.owner = owner;
    const options = { ...onBehalfOf(identity, { ...attributes, [APPROVER_ATTRIBUTE]: identity }, signal), owner };
    const start: Start = (agent) => forApprover(toRunEvents(agent.streamResume(answers, options)));
    await this.#run(sessionId, caller, start, owner).catch((error: unknown) => {
      throw holdsNoContent(error) ? error : new Withheld(error);
    });
  };

  /**
   * An aborted invocation holds its conversation until its After events are done. Its caller can't see that,
   * so the next call waits for it instead of being refused as busy.
   */
  async abandonedEnd(sessionId: string): Promise<void> {
    const abandoned = [...this.#running].filter((other) => other.sessionId === sessionId && other.signal.aborted);
    await Promise.all(abandoned.map(({ ended }) => ended));
  }

  /** The owner and the pause are checked again under the conversation's claim. */
  async #ownerToAnswerFor(sessionId: string, identity: string | undefined): Promise<string | undefined> {
    if (!this.approvers.includes(identity)) throw reservedToApprovers();
    const session = await this.conversations.store.summary(this.conversations.keyOf(sessionId));
    if (session && this.approvers.mayAnswer(identity, session)) return session.owner;
    if (session?.paused) throw reservedToApprovers();
    const message =
      'Nothing in this conversation awaits an answer. It may have been answered already, or have expired.';
    throw new Refusal('unknown_interrupt', message);
  }

  #named(sessionId: string): string {
    this.conversations.requireStorage();
    return readSessionId(sessionId);
  }

  async #run(sessionId: string, caller: Caller<RunEvent>, start: Start, owner = caller.identity): Promise<void> {
    const streaming = this.#stream(sessionId, caller, start, owner);
    const running = { sessionId, signal: caller.signal, ended: Promise.allSettled([streaming]) };
    this.#running.add(running);
    await streaming.finally(() => this.#running.delete(running));
  }

  async #stream(sessionId: string, caller: Caller<RunEvent>, start: Start, owner?: string): Promise<void> {
    const { logged, signal, outbox } = caller;
    const { agentName, stored } = this.conversations;
    outbox.send({ type: 'started', sessionId, agent: agentName, stored });
    // A hang-up that was sent just before this call may be handled just after it.
    await setImmediate();
    await untilAborted(signal, this.abandonedEnd(sessionId));
    const opening = this.conversations.open(sessionId, owner, ({ invocationId }) => {
      const span = trace.getActiveSpan()?.spanContext();
      Object.assign(logged, { invocationId, traceId: span && isSpanContextValid(span) ? span.traceId : undefined });
    });
    for await (const event of start(await untilAborted(signal, opening))) {
      if (event.type === 'result') logged.stopReason = event.result.stopReason;
      outbox.send(event, joinText);
    }
  }
}

/** The identity is an attribute too, for the guards that count or judge by attributes. No caller can set that one. */
function onBehalfOf(identity: string | undefined, attributes: object, signal: AbortSignal): InvokeOptions {
  return { identity, attributes: { ...attributes, [IDENTITY_ATTRIBUTE]: identity }, signal };
}
