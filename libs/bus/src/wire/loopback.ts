import type { HookProvider } from 'hookbus';
import { type Hook, type HookCall, type HookSpec, type Outcome } from 'hookbus/internal/contract';
import { decodeJson, encodeJson } from 'hookbus/internal/values';
import { Content } from 'hookbus/proto/bus';
import { ReplyBase } from './changes.js';
import { describeProvider } from './describe-provider.js';
import { decodeReply, encodeReply } from './envelopes.js';
import { HeldValues } from './held-values.js';
import { fromReply, toReply } from './outcomes.js';
import { SentValues } from './sent-values.js';
import { splitFields } from './shared-fields.js';
import { ValueNames } from './value-names.js';

/** `hookbus/internal/bus/loopback`: a worker without NATS, for the test kit and for replay. It is internal. */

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
    return this.specs.flatMap((spec, index): Hook[] => {
      if (spec.event !== event) return [];
      const served = this.#served[index] as Hook;
      const run: Hook['run'] = async (call, halt) => {
        if (spec.kind === 'observer') return served.run(asJson(call), halt);
        const received = toWorker(call);
        return toAgent(await served.run(received, halt), { sent: call, received });
      };
      return [{ spec, remote: true, run }];
    });
  }
}

function toWorker({ fields, ...envelope }: HookCall): HookCall {
  const bytes = Content.encode(new SentValues().encode(splitFields(fields), new ValueNames())).finish();
  return { ...asJson(envelope), fields: new HeldValues().read(Content.decode(bytes)) };
}

function toAgent(outcome: Outcome, call: { sent: HookCall; received: HookCall }): Outcome {
  const reply = encodeReply(toReply(outcome, new ReplyBase(call.received.fields)));
  const received = fromReply(decodeReply(reply), new ReplyBase(call.sent.fields));
  // No wire carries what a hook threw, but its author needs the stack.
  return 'failure' in received && 'failure' in outcome
    ? { failure: { ...received.failure, cause: outcome.failure.cause } }
    : received;
}

function asJson<T>(value: T): T {
  return decodeJson(encodeJson(value)) as T;
}
