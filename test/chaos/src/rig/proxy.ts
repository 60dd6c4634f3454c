import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';

/** A way to some NATS nodes, which can be cut, silenced or slowed. */
export class Proxy {
  /** Added in each direction. */
  delayMs = 0;
  readonly #servers: Server[];
  readonly #sockets = new Set<Socket>();
  #isCut = false;
  #silence: Promise<void> | undefined;
  #endSilence: (() => void) | undefined;

  static async start(ports: readonly number[]): Promise<Proxy> {
    const proxy = new Proxy(ports);
    await Promise.all(proxy.#servers.map((server) => once(server, 'listening')));
    return proxy;
  }

  private constructor(ports: readonly number[]) {
    this.#servers = ports.map((port) =>
      createServer({ noDelay: true }, (client) => this.#join(client, port)).listen(0, '127.0.0.1'),
    );
  }

  get ports(): number[] {
    return this.#servers.map((server) => (server.address() as AddressInfo).port);
  }

  /** Drops the connections with whatever is on its way, and any new ones until `mend()`. */
  cut(): void {
    this.#isCut = true;
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Passes nothing on until `mend()`, and closes nothing. Neither end is told, as in a real partition. */
  silence(): void {
    this.#silence ??= new Promise((resolve) => (this.#endSilence = resolve));
  }

  mend(): void {
    this.#isCut = false;
    this.#endSilence?.();
    this.#silence = undefined;
  }

  close(): void {
    this.cut();
    for (const server of this.#servers) server.close();
  }

  #join(client: Socket, port: number): void {
    if (this.#isCut) return void client.destroy();
    const upstream = connect({ port, host: '127.0.0.1', noDelay: true });
    this.#relay(client, upstream);
    this.#relay(upstream, client);
  }

  #relay(from: Socket, to: Socket): void {
    let inOrder: Promise<unknown> = Promise.resolve();
    const later = (step: () => unknown) => {
      const due = this.delayMs > 0 ? delay(this.delayMs) : this.#silence;
      inOrder = inOrder.then(() => due).then(step);
    };
    this.#sockets.add(from);
    from.on('data', (chunk) => later(() => to.write(chunk)));
    // "close" follows.
    from.on('error', () => {});
    from.on('close', () => {
      this.#sockets.delete(from);
      later(() => to.destroySoon());
    });
  }
}
