import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { SetupError } from 'hookbus';

const START_TIMEOUT_MS = 30_000;
const STOP_GRACE_MS = 2_000;

/** One run of nats-server. */
export class ServerProcess {
  readonly ready: Promise<void>;
  readonly exited: Promise<void>;
  readonly #child: ChildProcessByStdio<null, null, Readable>;

  constructor(binary: string, args: readonly string[]) {
    // Its own process group (on Windows, console) keeps Ctrl-C from it, so that workers can drain before it stops.
    this.#child = spawn(binary, args, {
      detached: process.platform !== 'win32',
      windowsHide: true,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.exited = new Promise((resolve) => this.#child.once('close', () => resolve()));
    this.ready = this.#untilReady(binary);
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  signal(signal: NodeJS.Signals): void {
    this.#child.kill(signal);
  }

  async stop(): Promise<void> {
    this.signal('SIGTERM');
    const timer = setTimeout(() => this.signal('SIGKILL'), STOP_GRACE_MS);
    await this.exited;
    clearTimeout(timer);
  }

  async #untilReady(binary: string): Promise<void> {
    const log = createInterface({ input: this.#child.stderr });
    let timer: NodeJS.Timeout | undefined;
    try {
      await new Promise<void>((resolve, reject) => {
        const fail = (problem: string) => reject(new SetupError(`nats-server ${problem}`));
        const lines: string[] = [];
        let listens = false;
        let ready = false;
        log.on('line', (line) => {
          lines.push(line);
          listens ||= line.includes('Listening for client connections');
          ready ||= line.includes('Server is ready');
          if (listens && ready) resolve();
        });
        this.#child.on('error', ({ message }) => fail(`could not be run (${message}). Check ${binary}.`));
        this.#child.once('close', (code, signal) => fail(`did not start: ${explain(lines, signal ?? code)}`));
        timer = setTimeout(fail, START_TIMEOUT_MS, 'never logged that it was ready. Leave log_file out of its config.');
      });
    } finally {
      clearTimeout(timer);
      log.close();
      // The server would block on a full pipe.
      this.#child.stderr.resume();
    }
  }
}

function explain(log: readonly string[], exit: string | number | null): string {
  const line = log.find((entry) => entry.includes('[FTL]')) ?? log.findLast((entry) => !/^$|\[INF\]/.test(entry));
  const reason = line?.replace(/^.*\[[A-Z]{3}\] |^nats-server: /, '') ?? `it exited with ${exit}`;
  const nextStep = /Error listening on/.test(reason) ? 'Choose another port' : 'Check its config and its version';
  return `${reason}. ${nextStep}.`;
}
