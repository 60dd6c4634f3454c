import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import { parse, resolve } from 'node:path';
import {
  AfterInvocationEvent,
  ALL_EVENTS,
  BeforeInvocationEvent,
  type EventType,
  type HookProvider,
  type HookRegistry,
  type ObservedEvent,
  SetupError,
} from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import type { RecordedEvent } from './format.js';
import type { RecordingFile } from './recording-file.js';

export const OBSERVER = 'record';

interface Filter {
  readonly events?: readonly EventType[];
  readonly agents?: readonly string[];
  readonly history?: boolean;
  readonly limit?: number;
}

/** The service behind `hookbus record`: one observer, whose failure is never an agent's. */
export class Recorder implements HookProvider {
  readonly name: string;
  /** These still hold the observer after it is removed. */
  readonly openInvocations = new Set<string>();
  /** Resolves when the limit is reached, or the file takes no more. */
  readonly full: Promise<void>;
  recorded = 0;
  writeError: SetupError | undefined;

  readonly #events: readonly EventType[];
  #onFull = () => {};

  constructor(
    private readonly file: RecordingFile,
    private readonly filter: Filter,
  ) {
    this.name = serviceNameFor(file.path);
    this.#events = filter.events ?? ALL_EVENTS;
    this.full = new Promise((resolve) => {
      this.#onFull = resolve;
    });
  }

  registerHooks(registry: HookRegistry): void {
    const { agents, history } = this.filter;
    const events = [BeforeInvocationEvent, ...this.#events, AfterInvocationEvent];
    registry.addObserver<EventType>(events, (event) => this.#observe(event), {
      name: OBSERVER,
      onFailure: 'continue',
      agents,
      history,
      // Replay shows what a new version would allow, so it needs what the live one refused.
      withRefused: true,
    });
  }

  #observe(event: ObservedEvent<EventType>): void {
    const { type, context } = event;
    if (type === BeforeInvocationEvent.name) this.openInvocations.add(context.invocationId);
    if (type === AfterInvocationEvent.name) this.openInvocations.delete(context.invocationId);
    if (this.writeError || this.recorded === this.filter.limit) return;
    if (!this.#events.some(({ name }) => name === type)) return;
    try {
      this.file.append(toRecorded(event));
      if (++this.recorded === this.filter.limit) this.#onFull();
    } catch (cause) {
      const problem = `${toErrorInfo(cause).message.split(',')[0]}. The first ${this.recorded} events can be replayed`;
      this.writeError = new SetupError(`Can't write to ${this.file.path}: ${problem}.`, { cause });
      this.#onFull();
    }
  }
}

/** The same for the same file, so that a recorder that was killed is taken over, backlog and all, by the next. */
function serviceNameFor(path: string): string {
  const digest = createHash('sha256')
    .update(`${hostname()}:${resolve(path)}`)
    .digest('hex');
  const label = parse(path).name.replace(/[^\w-]/g, '-');
  return `recorder-${label.slice(0, 40)}-${digest.slice(0, 8)}`;
}

function toRecorded(event: ObservedEvent<EventType>): RecordedEvent {
  const { type, id, stepId, timestamp, sequence, context, contentWithheld, decisions, shadow: _, ...fields } = event;
  return { type, id, stepId, timestamp, sequence, context, contentWithheld, decisions, fields } as RecordedEvent;
}
