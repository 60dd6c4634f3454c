import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { connect } from '@nats-io/transport-node';
import { connectBus, connectOperator, readCredentials, serveHooks, writeNatsConfig } from 'hookbus/bus';
import { startNats } from 'hookbus/testing';
import { test as base } from 'vitest';

/** A plain server gets a user in its system account, who may do what nobody else can. */
const SYSTEM_USER = { user: 'system', password: 'system' };
const PLAIN = `accounts { $SYS { users: [${JSON.stringify(SYSTEM_USER)}] } }`;

export const PLAN = {
  storageMiB: 1024,
  agents: ['analyst'],
  teams: [
    { name: 'red', services: ['mine', 'spare'], storageMiB: 1024 },
    { name: 'blue', services: ['policy'], storageMiB: 1024 },
  ],
};

/** One test's own server, with what `writeNatsConfig` wrote. It stops everything that it started. */
class Site {
  directory: string;
  nats;
  confined = true;
  readonly #stops = [];

  async start({ confined = true, config = '', plan = PLAN } = {}) {
    this.confined = confined;
    this.nats = await this.addServer(`${confined ? await this.configure(plan) : PLAIN}\n${config}`);
    return this;
  }

  async configure(plan) {
    this.directory ??= this.until(await mkdtemp(join(tmpdir(), 'hookbus-site-')), (dir) =>
      rm(dir, { recursive: true }),
    );
    return readFile((await writeNatsConfig(plan, { directory: this.directory })).config, 'utf8');
  }

  async addServer(config: string, options = {}) {
    return this.until(await startNats({ config, ...options }), (nats) => nats.stop());
  }

  creds(who: string) {
    return join(this.directory, `${who}.creds`);
  }

  async as(who: string) {
    return { servers: this.nats.url, ...(this.confined && (await readCredentials(this.creds(who)))) };
  }

  async bus(options = {}) {
    return this.until(await connectBus({ ...(await this.as('agent-analyst')), ...options }));
  }

  async operator(options = {}) {
    return this.until(await connectOperator({ ...(await this.as('operator')), ...options }));
  }

  async serve(who: string, provider, options = {}) {
    return this.until(await serveHooks(provider, { ...(await this.as(who)), drainMs: 0, ...options }));
  }

  /** A plain NATS client. */
  async client(who: string) {
    const { servers, authenticator } = await this.as(who);
    return this.until(await connect({ servers, ...(authenticator && { authenticator }) }));
  }

  async systemClient() {
    return this.until(await connect({ servers: this.nats.url, user: SYSTEM_USER.user, pass: SYSTEM_USER.password }));
  }

  until(started, stop = (it) => it.close()) {
    this.#stops.push(() => stop(started));
    return started;
  }

  async stop() {
    for (const stop of this.#stops.reverse()) await stop();
  }
}

// oxlint-disable-next-line no-empty-pattern -- vitest reads a fixture's needs from this pattern.
export const test = base.extend('site', ({}, { onCleanup }) => {
  const site = new Site();
  onCleanup(() => site.stop());
  return site;
});
