import type { HookProvider } from 'hookbus';
import { type Hook, type HookCall, type HookSpec, type Outcome } from 'hookbus/internal/contract';
import { decodeJson, encodeJson } from 'hookbus/internal/values';
import { Content } from 'hookbus/proto/bus';
import { describeProvider } from './describe-provider.js';
import { decodeReply, encodeReply } from './envelopes.js';
import { fromReply, toReply } from './outcomes.js';
import { SharedValues } from './shared-values.js';

/** `hookbus/internal/bus/loopback`: a worker without NATS, for the test kit and for replay. It is internal. */

interface Ends {
  readonly agent: SharedValues;
  readonly worker: SharedValues;
}

/** A provider's hooks as an agent meets them on the bus: all that passes either way is encoded and decoded. */
export class Loopback {
  /** As the service's manifest gives them. */
  readonly specs: readonly HookSpec[];
  readonly #served: readonly Hook[];

  constructor(provider: HookProvider) {
    const { hooks, manifest } = describeProvider(provider);
    this.#served = hooks;
    this.specs = manifest.specs;
  }

  /** The hooks of one event, for one invocation. An observer has no queue here: it runs at once, and only once. */
  hooksOn(event: string): Hook[] {
    const ends = { agent: new SharedValues('agent'), worker: new SharedValues('worker') };
    return this.specs.flatMap((spec, index): Hook[] => {
      if (spec.event !== event) return [];
      const served = this.#served[index] as Hook;
      const run: Hook['run'] = async (call, halt) =>
        spec.kind === 'observer'
          ? served.run(asJson(call), halt)
          : toAgent(await served.run(toWorker(call, ends), halt), ends);
      return [{ spec, remote: true, run }];
    });
  }
}

function toWorker({ fields, ...envelope }: HookCall, { agent, worker }: Ends): HookCall {
  const bytes = Content.encode(agent.encode(fields)).finish();
  return { ...asJson(envelope), fields: worker.decode(Content.decode(bytes)) };
}

function toAgent(outcome: Outcome, { agent, worker }: Ends): Outcome {
  const received = fromReply(decodeReply(encodeReply(toReply(outcome, worker))), agent);
  // No wire carries what a hook threw, but its author needs the stack.
  return 'failure' in received && 'failure' in outcome
    ? { failure: { ...received.failure, cause: outcome.failure.cause } }
    : received;
}

function asJson<T>(value: T): T {
  return decodeJson(encodeJson(value)) as T;
}
