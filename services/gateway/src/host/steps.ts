import { randomUUID } from 'node:crypto';
import type { FollowUp, Progress } from 'hookbus/host';
import { Invocation, outOfOrder } from 'hookbus/internal/engine';
import type { Caller } from 'hookbus/internal/serving';
import { toPlainJson } from 'hookbus/internal/values';
import type { StepsRequest, StepsResponse, StepsResponse_Ended } from 'hookbus/proto/host';
import { traceInvocation } from 'hookbus/telemetry';
import { Channel } from './channel.js';
import { type Engine, type Opening, readOpening } from './opening.js';
import { RemoteInvocation } from './remote-invocation.js';
import { toWireError, toWireProgress } from './wire.js';

/** One `Steps` stream: an invocation, and those that follow it up. What is thrown here becomes the stream's status. */
export class Steps {
  readonly #channel: Channel;

  constructor(
    private readonly engine: Engine,
    requests: AsyncIterator<StepsRequest, unknown>,
    private readonly caller: Caller<StepsResponse>,
  ) {
    this.#channel = new Channel(requests, caller);
  }

  async serve(): Promise<void> {
    const { id, opening } = await this.#open();
    Object.assign(this.caller.logged, { agent: opening.context.agent, sessionId: opening.context.sessionId });
    let follows = await this.#invoke(id, opening);
    while (follows) {
      const { id, step } = await this.#channel.receive();
      if (step?.$case !== 'followUp') throw outOfOrder('A step', 'the invocation has ended. Send follow_up');
      const context = { ...opening.context, invocationId: randomUUID() };
      follows = await this.#invoke(id, { ...opening, context, input: [follows.message], answers: undefined }, follows);
    }
  }

  /** A lost bookmark is no fault, so that `begin` alone may be sent again. */
  async #open(): Promise<{ id: number; opening: Opening }> {
    for (;;) {
      const { id, history, step } = await this.#channel.receive();
      if (step?.$case !== 'begin') throw outOfOrder('A step', 'begin comes first');
      try {
        return { id, opening: readOpening(this.engine, this.caller.identity, step.value, history) };
      } catch (error) {
        const value = toWireError(error);
        if (value.code !== 'not_found') throw error;
        this.#channel.send({ id, kind: { $case: 'error', value } });
      }
    }
  }

  async #invoke(id: number, opening: Opening, follows?: FollowUp): Promise<FollowUp | undefined> {
    const { settings, context, conversation, answers, invocationState, modelId } = opening;
    const channel = this.#channel;
    const controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, this.caller.signal]);
    const showProgress = (event: Progress) => channel.notify({ $case: 'progress', value: toWireProgress(event) });
    const onProgress = opening.streams ? showProgress : undefined;
    let invocation: Invocation | undefined;
    let remote: RemoteInvocation | undefined;
    let outcome: StepsResponse_Ended['outcome'];
    try {
      const result = await traceInvocation(context, { modelId, provider: 'hookbus.host' }, async (instruments) => {
        const start = { conversation: conversation.own, answers, invocationState, follows, signal, onProgress };
        invocation = await Invocation.begin(settings, context, { ...start, instruments });
        remote = new RemoteInvocation(invocation, conversation, channel, controller);
        return remote.serve(id, opening.input);
      });
      // The reply to a follow-up takes this one's place.
      if (invocation?.followUp && result.text) onProgress?.({ type: 'reset' });
      outcome = { $case: 'result', value: toPlainJson(result) };
    } catch (error) {
      if (remote?.endId === undefined) throw error;
      const value = toWireError(error);
      // The stream itself ends well, so its log entry has to say that the invocation didn't.
      Object.assign(this.caller.logged, { error: value.name, code: value.code || undefined });
      outcome = { $case: 'error', value };
    }

    const next = invocation?.followUp;
    const changes = conversation.takeChanges();
    const bookmark = next ? '' : this.engine.bookmarks.keep(opening.holder, conversation);
    const kind = { $case: 'ended', value: { outcome, follows: next !== undefined, bookmark } } as const;
    channel.send({ id: remote?.endId, kind, over: true, ...changes });
    return next;
  }
}
