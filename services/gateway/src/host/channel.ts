import { untilAborted } from 'hookbus/internal/async';
import { type Caller, Refusal } from 'hookbus/internal/serving';
import { checkFieldCount } from 'hookbus/internal/serving/grpc';
import type { StepsRequest, StepsResponse } from 'hookbus/proto/host';
import type { Notify } from './wire.js';

/** Both directions of one stream. */
export class Channel {
  constructor(
    private readonly requests: AsyncIterator<StepsRequest, unknown>,
    private readonly caller: Caller<StepsResponse>,
  ) {}

  async receive(): Promise<StepsRequest> {
    const next = await untilAborted(this.caller.signal, this.requests.next());
    if (next.done) throw new Refusal('cancelled', 'The caller closed the stream before it sent end.');
    checkFieldCount(next.value);
    return next.value;
  }

  send(response: Partial<StepsResponse>): void {
    this.caller.outbox.send(
      { id: 0, over: false, wantsTools: false, history: undefined, kind: undefined, ...response },
      joinText,
    );
  }

  readonly notify: Notify = (kind) => this.send({ kind });
}

function joinText(earlier: StepsResponse, later: StepsResponse): StepsResponse | undefined {
  const [first, second] = [textIn(earlier), textIn(later)];
  if (first === undefined || second === undefined) return undefined;
  return { ...earlier, kind: { $case: 'progress', value: { kind: { $case: 'text', value: first + second } } } };
}

function textIn({ kind }: StepsResponse): string | undefined {
  return kind?.$case === 'progress' && kind.value.kind?.$case === 'text' ? kind.value.kind.value : undefined;
}
