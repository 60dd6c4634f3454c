import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';

/** One process's way to the NATS nodes, which can be cut or slowed. */
export class Proxy {
  /** Added in each direction. */
  delayMs = 0;
  readonly #servers: Server[];
  readonly #sockets = new Set<Socket>();
  #isCut = false;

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

  mend(): void {
    this.#isCut = false;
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
      const due = this.delayMs > 0 ? delay(this.delayMs) : undefined;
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
