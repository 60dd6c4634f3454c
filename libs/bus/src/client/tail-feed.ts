import type { ToolUse } from 'hookbus';
import type { HookCall, HookSpec, Tap, Verdict } from 'hookbus/internal/contract';
import { encodeJson, type Fields, sizeOf } from 'hookbus/internal/values';
import type { Connection } from '../connection.js';
import { type Detail, type LiveDecision, tailSubjects, WANTED_FOR_MS } from '../wire/tail.js';

/** NATS holds a publisher up once a frozen listener has enough unread, so an agent stays far below that. */
const MAX_BYTES_PER_SECOND = 1_000_000;
const MAX_CONTENT_BYTES = 16 * 1024;
const MAX_REASON_LENGTH = 1000;

/** An agent's end of `hookbus tail`. While nobody listens, it does nothing. */
export class TailFeed {
  readonly #wanted = new Map<Detail, NodeJS.Timeout>();
  #second = { startedAt: 0, bytes: 0 };
  #dropped = 0;

  constructor(private readonly connection: Connection) {
    for (const detail of ['decisions', 'content'] as const) {
      connection.subscribe(tailSubjects(connection, detail).wanted, () => {
        clearTimeout(this.#wanted.get(detail));
        this.#wanted.set(detail, setTimeout(() => this.#wanted.delete(detail), WANTED_FOR_MS).unref());
      });
    }
  }

  readonly tap: Tap = (spec, call, verdict) => {
    if (this.#wanted.size === 0) return;
    const timestamp = Date.now();
    if (Math.abs(timestamp - this.#second.startedAt) >= 1000) this.#second = { startedAt: timestamp, bytes: 0 };
    if (this.#second.bytes > MAX_BYTES_PER_SECOND) {
      this.#dropped++;
      return;
    }
    const { reason, evidence, ...decision } = verdict.decision;
    const live: LiveDecision = {
      ...decision,
      timestamp,
      agent: call.context.agent,
      invocationId: call.context.invocationId,
      event: spec.event,
      eventId: call.id,
      tool: (call.fields.toolUse as ToolUse | undefined)?.name.slice(0, 64),
      dropped: this.#dropped,
    };
    this.#dropped = 0;
    for (const detail of this.#wanted.keys()) {
      const more = detail === 'content' && {
        reason: reason?.slice(0, MAX_REASON_LENGTH),
        evidence,
        content: contentOf(spec, call, verdict),
      };
      const data = Buffer.from(encodeJson({ ...live, ...more }));
      this.#second.bytes += data.length;
      if (data.length <= this.connection.pieceBytes)
        this.connection.publish(tailSubjects(this.connection, detail).feed, data);
    }
  };
}

/** Never a callback's input, which may be just what it redacts, nor the conversation's state, which may hold a key. */
function contentOf({ kind }: HookSpec, { fields }: HookCall, { changes }: Verdict): Fields | undefined {
  const { history: _history, conversationState: _state, ...content } = (kind === 'guard' ? fields : changes) ?? {};
  const size = Object.values(content).reduce((total: number, value) => total + sizeOf(value), 0);
  return size > 0 && size <= MAX_CONTENT_BYTES ? content : undefined;
}
