import { EventEmitter } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type HookProvider, SetupError } from 'hookbus';
import { messageOf } from 'hookbus/internal/lifecycle';
import { manifest } from 'hookbus/internal/manifest';
import { readSource } from '../load-module.js';
import { digestOf, isHostFile } from '../release/contents.js';
import { providerFrom } from './provider.js';
import { type Loaded, type PythonOptions, PythonProcess } from './python-process.js';

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 10_000;

interface Events {
  /** Python has ended, or an attempt to start it again has failed. */
  down: [reason: string];
  up: [];
}

/** A file of hooks in Python, and the process that runs it. If that ends, another is started. */
export class PythonFile extends EventEmitter<Events> {
  readonly providers: HookProvider[];
  /** A digest of what the file is made of. */
  readonly contents: string;
  isUp = true;

  readonly #stopping = new AbortController();
  #starting: PythonProcess | undefined;
  /** The process that calls go to. While Python is down, they wait for the next. */
  #serving: PythonProcess | Promise<PythonProcess>;

  /** Rejects with a `SetupError` that says where the file failed, and why. */
  static async load(file: string, options: PythonOptions = {}): Promise<PythonFile> {
    await readSource(file, 'a Python');
    const process = new PythonProcess(file, options);
    try {
      return new PythonFile(file, options, process, await process.loaded);
    } catch (error) {
      await process.stop();
      throw error;
    }
  }

  private constructor(
    readonly file: string,
    private readonly options: PythonOptions,
    first: PythonProcess,
    private readonly loaded: Loaded,
  ) {
    super();
    this.contents = contentsOf(loaded);
    this.providers = loaded.providers.map((described) =>
      providerFrom(described, async (number, relay) => {
        const { link } = this.#serving instanceof Promise ? await this.#serving : this.#serving;
        return link.run(number, relay);
      }),
    );
    this.#serving = this.#starting = first;
    this.#restartAfter(first);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.#starting?.stop();
  }

  #restartAfter(process: PythonProcess): void {
    void process.ended.then((reason) => {
      if (!this.#stopping.signal.aborted) {
        this.isUp = false;
        this.#serving = this.#restart();
        // It rejects only once this has been stopped.
        this.#serving.catch(() => {});
        // Before the calls fail, so that a replica can leave them to another.
        this.emit('down', reason);
      }
      process.link.end(new Error(`Python ended, as ${reason}`));
    });
  }

  async #restart(): Promise<PythonProcess> {
    const { signal } = this.#stopping;
    for (let waitMs = FIRST_RETRY_MS; ; waitMs = Math.min(waitMs * 2, LONGEST_RETRY_MS)) {
      await delay(waitMs, undefined, { signal });
      let process: PythonProcess | undefined;
      try {
        // Even this throws when the machine is out of memory, which may be why Python has ended.
        this.#starting = process = new PythonProcess(this.file, this.options);
        this.#checkSameRelease(await process.loaded);
      } catch (error) {
        await process?.stop();
        if (!signal.aborted) this.emit('down', messageOf(error));
        continue;
      }
      this.isUp = true;
      this.#serving = process;
      this.#restartAfter(process);
      this.emit('up');
      return process;
    }
  }

  /** Otherwise a crash would put code in force that no release has named. */
  #checkSameRelease(loaded: Loaded): void {
    if (contentsOf(loaded) === this.contents && isDeepStrictEqual(loaded.providers, this.loaded.providers)) return;
    throw new SetupError(`${this.file} has changed since this worker started. Start the worker again, or put it back.`);
  }
}

function contentsOf({ files, packages }: Loaded): string {
  const [entry = '', ...others] = files;
  return digestOf([entry, ...others.filter((path) => !isHostFile(path))], [...packages, `hookbus@${manifest.version}`]);
}
