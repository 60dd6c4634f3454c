import { randomUUID } from 'node:crypto';
import { WebStandardStreamableHTTPServerTransport as HttpTransport } from '@modelcontextprotocol/server';
import { Refusal } from 'hookbus/internal/serving';
import type { Gateway } from './gateway.js';
import { Session } from './session.js';

interface Entry {
  readonly transport: HttpTransport;
  readonly session: Session;
  readonly identity: string | undefined;
  readonly idleTimer: NodeJS.Timeout;
  openResponses: number;
}

/** The sessions of the HTTP port. Each may be a process, so their number is limited. */
export class HttpSessions {
  draining = false;
  /** The one that was used longest ago comes first. */
  readonly #entries = new Map<string, Entry>();

  constructor(
    private readonly gateway: Gateway,
    private readonly maxSessions: number,
    /** Most clients leave without ending their session. */
    private readonly idleMs: number,
  ) {}

  /** A transport for a request with no session. It begins one only if that request is a valid `initialize`. */
  newTransport(identity: string | undefined): HttpTransport {
    const transport: HttpTransport = new HttpTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => this.#begin(id, transport, identity),
    });
    return transport;
  }

  /** If there is no room, ends the session that has been idle longest, and one of the caller's own if it can. Throws if all are in use. */
  makeRoom(identity: string | undefined): void {
    if (this.#entries.size < this.maxSessions) return;
    const idle = [...this.#entries].filter(([, entry]) => !isInUse(entry));
    const chosen = idle.find(([, entry]) => entry.identity === identity) ?? idle[0];
    if (chosen) return this.#end(...chosen);
    throw new Refusal('draining', `All ${this.maxSessions} sessions are in use. Try again, or raise --max-sessions.`);
  }

  /** Lends a session's transport for one response. Someone else's session looks like one that has ended. */
  async use(id: string, identity: string | undefined, respond: (transport: HttpTransport) => Promise<void>) {
    const entry = this.#entries.get(id);
    if (!entry || entry.identity !== identity)
      throw new Refusal('not_found', 'There is no such session. Begin another with initialize.');
    this.#entries.delete(id);
    this.#entries.set(id, entry);
    entry.openResponses++;
    try {
      await respond(entry.transport);
    } finally {
      entry.openResponses--;
      entry.idleTimer.refresh();
    }
  }

  async drain(): Promise<void> {
    this.draining = true;
    await Promise.all(
      [...this.#entries.values()].map(async ({ session, transport }) => {
        await session.client.answered();
        await transport.close();
        await session.ended;
      }),
    );
  }

  abortAll(): void {
    const reason = new Refusal('stopped', 'The gateway was stopped in the middle of this request.');
    for (const { session } of this.#entries.values()) session.client.abortAll(reason);
  }

  #begin(id: string, transport: HttpTransport, identity: string | undefined): void {
    const session = new Session(this.gateway, transport, identity);
    const onIdle = () => (entry.openResponses > 0 ? entry.idleTimer.refresh() : this.#end(id, entry));
    const idleTimer = setTimeout(onIdle, this.idleMs);
    const entry: Entry = { transport, session, identity, idleTimer, openResponses: 0 };
    this.#entries.set(id, entry);
    void session.ended.then((fault) => {
      this.#end(id, entry);
      if (fault) this.gateway.logger?.warn({ identity }, fault.message);
    });
  }

  #end(id: string, { transport, idleTimer }: Entry): void {
    this.#entries.delete(id);
    clearTimeout(idleTimer);
    void transport.close();
  }
}

function isInUse({ openResponses, session }: Entry): boolean {
  return openResponses > 0 || session.client.latestOpenId !== undefined;
}
