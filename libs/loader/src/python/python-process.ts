import { type ChildProcess, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { SetupError } from 'hookbus';
import { placeOf } from '../load-error.js';
import { DEFAULT_PYTHON, launchArguments } from './interpreter.js';
import { killGroupAfter } from './process-group.js';
import type { DescribedProvider } from './provider.js';
import { PythonLink, STUCK_MS } from './python-link.js';
import type { PythonError } from './report.js';

/** Longer than Python gives the user's `atexit` functions. */
const STOP_GRACE_MS = 3000;

export interface PythonOptions {
  /** The interpreter. The default is the `python3` on the PATH. */
  readonly python?: string;
  /** Where `print` goes. The default is this process's standard output. */
  readonly stdout?: NodeJS.WritableStream;
}

export interface Loaded {
  readonly providers: readonly DescribedProvider[];
  /** The user's own files that it imports, or read as it loaded. */
  readonly files: readonly string[];
  readonly packages: readonly string[];
}

/** One Python process with a file of hooks. It has pipes of its own for them, so nothing that it prints can get in. */
export class PythonProcess {
  readonly link: PythonLink;
  /** Rejects with a `SetupError`. */
  readonly loaded: Promise<Loaded>;
  /** Resolves with why it ended. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;
  #killedBecause: string | undefined;

  constructor(file: string, { python = DEFAULT_PYTHON, stdout = process.stdout }: PythonOptions) {
    const child = spawn(python, launchArguments('serve', file), {
      stdio: ['ignore', 'pipe', 'pipe', 'pipe', 'pipe'],
      // PYTHONOPTIMIZE would take out a guard's assert statements.
      env: { PYTHONIOENCODING: 'utf-8:backslashreplace', ...process.env, PYTHONOPTIMIZE: undefined },
      detached: true,
    });
    this.#child = child;
    child.stdout?.on('data', (chunk: Buffer) => stdout.write(chunk));
    child.stderr?.on('data', (chunk: Buffer) => process.stderr.write(chunk));
    this.ended = new Promise<string>((resolve) => {
      child.on('exit', (code, signal) => resolve(this.#killedBecause ?? `it exited with ${signal ?? `code ${code}`}`));
      child.on('error', ({ code, message }: NodeJS.ErrnoException) =>
        resolve(code === 'ENOENT' ? 'there is no such program' : message),
      );
    });
    if (child.pid !== undefined) killGroupAfter(this.ended, child.pid, python);

    let onLoaded: (loaded: Loaded) => void;
    let refuse: (problem: string) => void;
    this.loaded = new Promise((resolve, reject) => {
      onLoaded = resolve;
      refuse = (problem) => reject(new SetupError(`Can't load ${file}: ${problem}`));
    });
    this.link = new PythonLink(child.stdio[4] as Readable, child.stdio[3] as Writable, {
      onFrame: (kind, _number, body) => {
        if (kind === 'loaded') onLoaded(body as Loaded);
        else if (kind === 'unloadable') refuse(explain(body as PythonError & { python: string }));
        else this.#kill('it sent something that could not be read');
      },
      onStuck: ({ service, name }) =>
        this.#kill(`${service}/${name} was still running ${STUCK_MS / 1000} s after it was told to stop`),
    });
    void this.ended.then((reason) =>
      refuse(`${python} did not run it, as ${reason}. Check the file, or name a Python 3.10 or later with --python.`),
    );
  }

  async stop(): Promise<void> {
    (this.#child.stdio[3] as Writable).end();
    const timer = setTimeout(() => this.#kill('it was stopped'), STOP_GRACE_MS);
    await this.ended;
    clearTimeout(timer);
  }

  #kill(reason: string): void {
    this.#killedBecause ??= reason;
    this.#child.kill('SIGKILL');
  }
}

function explain({ name, message, frames: [frame], python }: PythonError & { python: string }): string {
  const cause = (name === 'SetupError' ? message : `${name}: ${message}`).replace(/[.:\s]+$/, '');
  const advice =
    name === 'ModuleNotFoundError'
      ? `Install it for ${python}, or name another Python with --python.`
      : 'Fix that, then try again.';
  return `${cause}${frame ? ` (at ${placeOf(frame.file, frame.line)})` : ''}. ${advice}`;
}
