import { EventEmitter, once } from 'node:events';
import type { AuditEntry } from './example/hooks/audit.js';

const CATCH_UP_MS = 15_000;

/** What the audit worker has printed. */
export class AuditLog {
  readonly entries: AuditEntry[] = [];
  readonly #changes = new EventEmitter();

  add(line: string): void {
    const entry = JSON.parse(line) as AuditEntry;
    if (!this.entries.some(({ id }) => id === entry.id)) this.entries.push(entry);
    this.#changes.emit('entry');
  }

  /** An observer runs behind the agent. It gets events in order, so the last AfterInvocation means it has them all. */
  async untilEnded(invocations: number): Promise<void> {
    const signal = AbortSignal.timeout(CATCH_UP_MS);
    while (this.entries.filter(({ event }) => event === 'AfterInvocation').length < invocations) {
      await once(this.#changes, 'entry', { signal }).catch((cause: unknown) => {
        throw new Error("The audit worker didn't record the whole run. Set HOOKBUS_DEBUG=1 to see its log.", { cause });
      });
    }
  }
}
