import type { ToolUse } from 'hookbus';
import { EVENTS_BY_NAME } from 'hookbus/internal/events';
import type { Fields } from 'hookbus/internal/values';
import type { RecordedDecision, RecordedEvent } from '../recording/format.js';

export type Ending = 'passed' | 'asked' | 'refused';

/** Fields that start out unset, so that what a hook wrote there can be taken back. */
const FLAGS = ['retry', 'endTurn', 'selectedTool'];
/** No recorded value of these reaches the candidate, so there is nothing to take back. */
const NOT_IN_START = ['cancel', 'conversationState'];
export const BLACKBOARDS = ['notes', 'invocationState', 'conversationState'];

/** What happened to a recorded event, split between the services that the candidate replaces and the others. */
export class LiveRun {
  /** The decisions that counted: a shadow hook's never do. */
  readonly decisions: readonly RecordedDecision[];
  readonly replaced: readonly RecordedDecision[];
  /** The refusal or question that the agent went by. */
  readonly deciding: RecordedDecision | undefined;
  /** The event's fields, less what the replaced services wrote, where that can be undone. */
  readonly start: Fields;
  /** The fields where it can't: the recording has only the value that they left. */
  readonly rewritten: string[] = [];

  constructor(
    readonly event: RecordedEvent,
    services: ReadonlySet<string>,
    stateBefore: Fields,
  ) {
    this.decisions = event.decisions.filter(({ shadow }) => !shadow);
    this.replaced = this.decisions.filter(({ service }) => services.has(service));
    this.deciding = decidingOf(this.decisions);
    const { cancel: _, ...fields } = event.fields;
    this.start = fields;
    for (const field of new Set(this.replaced.flatMap(fieldsChangedBy))) {
      if (!NOT_IN_START.includes(field) && !this.#undo(field, stateBefore)) this.rewritten.push(field);
    }
  }

  get ending(): Ending {
    if (!this.deciding) return 'passed';
    return this.deciding.outcome === 'cancelled' ? 'refused' : 'asked';
  }

  /** A hook that empties `messages` cancels the event, and leaves nothing to judge. */
  get emptied(): boolean {
    const list = EVENTS_BY_NAME[this.event.type].cancelsWhenEmpty;
    return list !== undefined && (this.start[list] as unknown[]).length === 0 && this.writersOf(list).length > 0;
  }

  /** A reply that a stream hook stops is never whole, so none of it is recorded. */
  get stoppedInStream(): boolean {
    const { type, fields } = this.event;
    if (type !== 'AfterModelCall' || fields.stopResponse) return false;
    const cause = { cancelled: 'cancelled', hook_failed: 'failed' }[fields.outcome as string];
    return this.decisions.some(({ outcome }) => outcome === cause);
  }

  writersOf(field: string): RecordedDecision[] {
    return this.decisions.filter((decision) => fieldsChangedBy(decision).includes(field));
  }

  #undo(field: string, stateBefore: Fields): boolean {
    if (!this.writersOf(field).every((writer) => this.replaced.includes(writer))) return false;
    const { start, event } = this;
    if (field === 'invocationState') start.invocationState = stateBefore;
    else if (field === 'notes' && EVENTS_BY_NAME[event.type].phase !== 'after') start.notes = {};
    else if (FLAGS.includes(field) || (field === 'result' && event.type === 'BeforeToolCall')) delete start[field];
    else return false;
    if (field === 'selectedTool') start.toolUse = { ...(start.toolUse as ToolUse), name: start.requestedTool };
    return true;
  }
}

export function hookOf({ service, name }: Pick<RecordedDecision, 'service' | 'name'>): string {
  return `${service}/${name}`;
}

/** A decision says `toolUse.input` for `toolUse`. A stream hook's says `text`, which is recorded in `stopResponse`. */
export function fieldsChangedBy({ changed }: RecordedDecision): string[] {
  return changed.map((label) => (label === 'text' ? 'stopResponse' : (label.split('.')[0] as string)));
}

function decidingOf(decisions: readonly RecordedDecision[]): RecordedDecision | undefined {
  const lastWord = decisions.findLast(({ kind, changed }) => kind === 'callback' && changed.includes('cancel'));
  if (lastWord?.outcome === 'cancelled') return lastWord;
  return (
    decisions.find(({ kind, outcome }) => kind === 'guard' && outcome === 'cancelled') ??
    decisions.find(({ outcome }) => outcome === 'interrupted')
  );
}
