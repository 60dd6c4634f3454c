import { type Interrupt, type Message, type ToolUse, toolUsesOf } from 'hookbus';
import type { Fields } from 'hookbus/internal/values';
import { LRUCache } from 'lru-cache';
import type { RecordedEvent } from '../recording/format.js';

/** What an event's own line doesn't say, but the lines shortly before it do. Memory doesn't grow with the recording. */
export class EarlierEvents {
  readonly #ids = new LRUCache<string, true>({ max: 20_000 });
  readonly #toolNames = new LRUCache<string, string[]>({ max: 4000 });
  readonly #states = new LRUCache<string, Fields>({ max: 2000 });
  /** How often each is still open. */
  readonly #questions = new LRUCache<string, number>({ max: 20_000 });

  /** An observer gets each event at least once. */
  has({ id }: RecordedEvent): boolean {
    return this.#ids.get(id) === true;
  }

  add(event: RecordedEvent): void {
    const { id, type, stepId, context, fields, decisions } = event;
    this.#ids.set(id, true);
    if (type.startsWith('BeforeTool') && !event.contentWithheld) this.#toolNames.set(stepId, ownToolNames(event) ?? []);
    if (type === 'AfterInvocation') this.#states.delete(context.invocationId);
    else if (fields.invocationState) this.#states.set(context.invocationId, fields.invocationState as Fields);
    for (const { outcome, shadow, reason = '' } of decisions) {
      if (outcome === 'interrupted' && !shadow) this.#count(questionKey(event, reason, callIdOf(event)), 1);
    }
  }

  /** What a hook's `tools` option is matched against. Nothing, if the recording doesn't say. */
  toolNamesOf(event: RecordedEvent): string[] | undefined {
    const [before, own] = [this.#toolNames.get(event.stepId), ownToolNames(event)];
    return (before ?? own) && [...(before ?? []), ...(own ?? [])];
  }

  /** As the invocation's last recorded event left it. */
  stateBefore({ context }: RecordedEvent): Fields {
    return this.#states.get(context.invocationId) ?? {};
  }

  /** Whether this call was paused with this question before, so that the event is its resumption. It tells only once. */
  takeQuestion(event: RecordedEvent, { name }: Interrupt): boolean {
    // A callback's question withholds the content, and with it the id of the call.
    const keys = [callIdOf(event), undefined].map((callId) => questionKey(event, name, callId));
    const open = keys.find((key) => this.#questions.get(key));
    if (open) this.#count(open, -1);
    return open !== undefined;
  }

  #count(question: string, change: number): void {
    this.#questions.set(question, (this.#questions.get(question) ?? 0) + change);
  }
}

function ownToolNames({ type, fields }: RecordedEvent): string[] | undefined {
  const { toolUse, requestedTool, message, history } = fields as Partial<{
    toolUse: ToolUse;
    requestedTool: string;
    message: Message;
    history: Message[];
  }>;
  if (toolUse) return [toolUse.name, requestedTool ?? toolUse.name];
  const namesIn = (calling: Message | undefined) => toolUsesOf(calling).map(({ name }) => name);
  if (type === 'BeforeTools') return namesIn(message);
  if (type === 'AfterTools') return history && namesIn(history.findLast(({ role }) => role === 'assistant'));
  return [];
}

function callIdOf({ fields }: RecordedEvent): string | undefined {
  return ((fields.toolUse as ToolUse | undefined) ?? toolUsesOf(fields.message as Message | undefined)[0])?.toolUseId;
}

function questionKey({ type, context, fields }: RecordedEvent, name: string, callId: string | undefined): string {
  return JSON.stringify([context.sessionId, type, fields.requestedTool, name, callId]);
}
