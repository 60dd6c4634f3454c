import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { SetupError } from 'hookbus';
import { freePort } from '../free-port.js';
import { findNatsServer } from './find-server.js';
import { startReaper } from './reaper.js';
import { ServerProcess } from './server-process.js';

export interface NatsOptions {
  /** By default a free one. */
  readonly port?: number;
  /** On by default. */
  readonly jetstream?: boolean;
  /** JetStream's store, which then outlives the server. By default a temporary one. */
  readonly storeDir?: string;
  /** The text of a config file: permissions, accounts, a cluster, `max_payload`. The options above override it. */
  readonly config?: string;
}

export interface LocalNats {
  readonly url: string;
  readonly port: number;
  /** Changes with each restart. */
  readonly pid: number;
  readonly storeDir: string;
  /** Stops the server for good, and removes a temporary store. */
  readonly stop: () => Promise<void>;
  /** Sends a signal, SIGKILL by default. After SIGKILL, SIGTERM or SIGINT, it resolves when the server has exited. */
  kill(signal?: NodeJS.Signals): Promise<void>;
  /** Starts the server again on the same port, running or not. `wipe` loses what JetStream had stored. */
  restart(options?: { readonly wipe?: boolean }): Promise<void>;
}

const FATAL_SIGNALS: readonly NodeJS.Signals[] = ['SIGKILL', 'SIGTERM', 'SIGINT'];

/**
 * Starts a real nats-server on loopback. Like any listening server it keeps this process alive until it is stopped.
 * It doesn't hear the terminal's Ctrl-C, and doesn't outlive this process, however that ends.
 */
export async function startNats(options: NatsOptions = {}): Promise<LocalNats> {
  const binary = await findNatsServer();
  // One that the server chose could go to somebody else during a restart.
  const port = options.port || (await freePort());
  const tempDir = await mkdtemp(join(tmpdir(), 'hookbus-nats-'));
  const storeDir = resolve(options.storeDir ?? join(tempDir, 'store'));
  const configFile = join(tempDir, 'nats.conf');
  const reaper = startReaper(tempDir);

  const args = ['--addr', '127.0.0.1'];
  if (options.jetstream ?? true) args.push('--jetstream', '--store_dir', storeDir);
  if (options.config) args.push('--config', configFile);

  let server: ServerProcess | undefined;
  let stopping: Promise<void> | undefined;
  let restarting: Promise<unknown> = Promise.resolve();

  async function launch(): Promise<void> {
    server = new ServerProcess(binary, [...args, '--port', String(port)]);
    reaper?.watch(server.pid);
    void server.exited.then(() => reaper?.watch(undefined));
    await server.ready;
  }

  async function relaunch(wipe: boolean): Promise<void> {
    if (stopping) throw new SetupError('This nats-server was stopped for good. Before restart(), use kill() instead.');
    await server?.stop();
    // Only JetStream's own folder: the caller's directory may hold other things.
    if (wipe) await rm(join(storeDir, 'jetstream'), { recursive: true, force: true });
    await launch();
  }

  async function stop(): Promise<void> {
    await restarting;
    await server?.stop();
    await rm(tempDir, { recursive: true, force: true });
    await reaper?.dismiss();
  }

  try {
    if (options.config) await writeFile(configFile, options.config);
    await launch();
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    url: `nats://127.0.0.1:${port}`,
    port,
    storeDir,
    get pid() {
      return server?.pid as number;
    },
    stop: () => (stopping ??= stop()),
    async kill(signal = 'SIGKILL') {
      server?.signal(signal);
      if (FATAL_SIGNALS.includes(signal)) await server?.exited;
    },
    restart({ wipe = false } = {}) {
      // In turn, and ahead of stop(), so that no server is launched that nobody will stop.
      const restarted = restarting.then(() => relaunch(wipe));
      restarting = restarted.catch(() => {});
      return restarted;
    },
  };
}
