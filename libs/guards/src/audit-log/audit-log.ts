import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { ALL_EVENTS, type HookRegistry, readOptions, SetupError } from 'hookbus';
import { toErrorInfo } from 'hookbus/internal/events';
import { z } from 'zod';
import { Provider, serviceOptionsSchema } from '../provider.js';
import { Turns } from '../turns.js';
import { appendLine, prepareLineFile } from './line-file.js';
import { toLine } from './record.js';

const optionsSchema = serviceOptionsSchema.extend({
  file: z.union([z.string().min(1), z.instanceof(URL)]),
  /** The caller's attributes to log, or `true` for all. By default none, as they may hold credentials. */
  attributes: z.union([z.literal(true), z.array(z.string()).readonly()]).default([]),
  /** Also logs messages, tool inputs and results, reasons and error messages. */
  content: z.boolean().default(false),
  /** Also logs the hooks' reasons without the rest of the content. A reason may quote the conversation. */
  reasons: z.boolean().default(false),
  /** With `content`, also logs the prompts, replies and tool results that a hook refused. */
  withRefused: z.boolean().default(false),
});

export type AuditLogOptions = z.input<typeof optionsSchema>;

/** By path, as the agents of a process may each have their own provider for one file. */
const appends = new Turns();

/** Appends every event, and what each hook made of it, to a JSON Lines file. */
export class AuditLog extends Provider {
  readonly #options: z.output<typeof optionsSchema>;
  readonly #path: string;

  constructor(given: AuditLogOptions) {
    const options = readOptions('AuditLog', optionsSchema, given);
    super('audit-log', options);
    this.#options = options;
    this.#path = options.file instanceof URL ? fileURLToPath(options.file) : resolve(options.file);
    try {
      prepareLineFile(this.#path);
    } catch (cause) {
      throw new SetupError(this.#explain(cause), { cause });
    }
  }

  registerHooks(registry: HookRegistry): void {
    registry.addObserver(ALL_EVENTS, (event) => this.#append(toLine(event, this.#options)), {
      name: 'append',
      content: this.#options.content,
      withRefused: this.#options.withRefused,
      withReasons: this.#options.reasons,
    });
  }

  async #append(line: string): Promise<void> {
    try {
      await appends.take(this.#path, () => appendLine(this.#path, line));
    } catch (cause) {
      throw new Error(this.#explain(cause), { cause });
    }
  }

  #explain(cause: unknown): string {
    const advice = 'Check that its folder exists, that the disk has room and that this user owns the file';
    return `Can't write the audit log ${this.#path}: ${toErrorInfo(cause).message}. ${advice}.`;
  }
}
