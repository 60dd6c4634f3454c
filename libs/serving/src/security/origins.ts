import type { IncomingHttpHeaders } from 'node:http';
import { SetupError } from 'hookbus';
import { isLoopback } from 'hookbus/internal/rpc/loopback';
import { Refusal } from '../calls/failures.js';

/** Any page that a user opens can make their browser send requests, even to loopback. These rules say whose are served. */

/** An origin as a browser writes it. There is no wildcard, which would let any site use a visitor's access. */
export function readOrigin(text: string, option = '--allow-origin'): string {
  if (/^[a-z][a-z\d+.-]*:\/\/[^\s/*?#@\\]+\/?$/i.test(text) && URL.canParse(text)) {
    const { protocol, host } = new URL(text);
    if (protocol !== 'file:') return `${protocol}//${host}`;
  }
  throw new SetupError(
    `${option} can't be ${JSON.stringify(text)}. Give a scheme and a host, with no path or wildcard, such as https://app.example.com or http://localhost:5173.`,
  );
}

export class Origins {
  readonly #listed: ReadonlySet<string>;
  readonly #listedNames: ReadonlySet<string>;

  constructor(
    listed: readonly string[],
    private readonly port: { readonly service: string; readonly onLoopback: boolean; readonly secure: boolean },
  ) {
    this.#listed = new Set(listed.map((origin) => readOrigin(origin)));
    this.#listedNames = new Set([...this.#listed].map((origin) => new URL(origin).hostname));
  }

  /** Throws unless the request comes from a listed origin, from this port's own, or from no page at all. */
  check(headers: IncomingHttpHeaders, { isLinkable = false } = {}): void {
    const { host = '', origin, 'sec-fetch-site': site, 'sec-fetch-dest': destination } = headers;
    const { service, onLoopback, secure } = this.port;
    // A site can point its own name at 127.0.0.1, and its pages are then no other origin. With TLS the certificate stops that.
    if (onLoopback && !secure && !this.#isOwnName(host.replace(/:\d+$/, '').toLowerCase())) {
      const message = `This ${service} doesn't answer to the host ${JSON.stringify(host)}. Call it as localhost, or list an origin with that host in --allow-origin.`;
      throw new Refusal('host', message);
    }
    if (origin === undefined) {
      // A browser names no origin when a page loads an image or a script, or follows a link.
      if (site !== 'cross-site' && site !== 'same-site') return;
      // A document is a tab of its own, which the page that linked to it can't read.
      if (isLinkable && destination === 'document') return;
      throw new Refusal(
        'origin',
        `A page of another origin may call this ${service} only with fetch, and only if it is listed.`,
      );
    }
    // Behind a proxy nothing here vouches for the host's name, so a page of that name must be listed too.
    const isOwn = (onLoopback || secure) && origin === `${secure ? 'https' : 'http'}://${host}`;
    if (isOwn || this.#listed.has(origin)) return;
    const message = `Pages of ${JSON.stringify(origin)} may not call this ${service}. To let them, list that origin in --allow-origin.`;
    throw new Refusal('origin', message);
  }

  #isOwnName(name: string): boolean {
    return isLoopback(name) || this.#listedNames.has(name);
  }
}
