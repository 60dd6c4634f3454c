import { type ChildProcess, spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { manifest, PACKAGE_ROOT } from 'hookbus/internal/manifest';
import { type LogEntry, parseEntry } from 'hookbus/internal/terminal';

const BIN = join(PACKAGE_ROOT, manifest.bin.hookbus);
const STOP_GRACE_MS = 15_000;
/** How long to wait for the last output. A process that the child started may hold its pipes open for good. */
const OUTPUT_GRACE_MS = 500;
const ERROR_PREFIX = 'error: ';

export interface Output {
  readonly file: string;
  readonly stream: 'stdout' | 'stderr';
  readonly line: string;
  readonly entry: LogEntry | undefined;
}

export interface ChildPlan {
  readonly command: 'worker' | 'agent' | 'console';
  /** The console runs no file, and this is then only its name in the output. */
  readonly file: string;
  readonly flags: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  readonly onOutput: (output: Output) => void;
}

/** `hookbus worker`, `hookbus agent` or `hookbus console`, in a process of its own. */
export class Child {
  readonly file: string;
  /** Resolves with the log entry that says so. Rejects with the child's own message if it ends first. */
  readonly ready: Promise<LogEntry>;
  /** Resolves with why it ended. */
  readonly ended: Promise<string>;
  wasStopped = false;
  readonly #process: ChildProcess;

  constructor({ command, file, flags, env, onOutput }: ChildPlan) {
    this.file = file;
    const operands = command === 'console' ? [] : ['--', file];
    const child = spawn(process.execPath, [BIN, command, ...flags, ...operands], {
      env,
      // The IPC channel closes however this process ends, and the child then leaves too.
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
      // In its own process group it doesn't hear Ctrl-C, so the stack can stop in order.
      detached: process.platform !== 'win32',
    });
    this.#process = child;

    let lastError: string | undefined;
    this.ended = new Promise((resolve) => {
      const end = () => resolve(lastError ?? `It exited with ${child.signalCode ?? `code ${child.exitCode}`}.`);
      child.once('close', end).once('exit', () => setTimeout(end, OUTPUT_GRACE_MS).unref());
      child.on('error', ({ message }) => resolve(message));
    });
    this.ready = new Promise((resolve, reject) => {
      const readiness = command === 'worker' ? 'ready' : 'listening';
      let isReady = false;
      for (const stream of ['stdout', 'stderr'] as const) {
        createInterface({ input: child[stream] as Readable }).on('line', (line) => {
          const entry = stream === 'stderr' ? parseEntry(line) : undefined;
          const isError = stream === 'stderr' && line.startsWith(ERROR_PREFIX);
          lastError = isError ? line.slice(ERROR_PREFIX.length) : entry ? undefined : lastError;
          // A failure to start is reported once, by whoever awaits `ready`.
          if (isReady || !isError) onOutput({ file, stream, line, entry });
          if (entry?.msg !== readiness) return;
          isReady = true;
          resolve(entry);
        });
      }
      const name = command === 'console' ? command : `${command} for ${file}`;
      void this.ended.then((reason) => reject(new Error(`The ${name} did not start. ${reason}`)));
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  async stop(): Promise<void> {
    // A second signal would cut its draining short.
    if (!this.wasStopped) this.#process.kill('SIGTERM');
    this.wasStopped = true;
    const timer = setTimeout(() => this.#process.kill('SIGKILL'), STOP_GRACE_MS);
    await this.ended;
    clearTimeout(timer);
  }
}
