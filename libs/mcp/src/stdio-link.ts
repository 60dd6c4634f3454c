import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Socket } from 'node:net';
import { stripVTControlCharacters } from 'node:util';
import { type JSONRPCMessage, ReadBuffer, serializeMessage } from '@modelcontextprotocol/client';
import { getDefaultEnvironment } from '@modelcontextprotocol/client/stdio';
import spawn from 'cross-spawn';
import { settleWithin } from 'hookbus/internal/async';
import { type Link, MAX_MESSAGE_BYTES, NotDelivered, TOO_LARGE } from './link.js';
import type { StdioSettings } from './options.js';
import { HAS_GROUPS, signalGroup, tieToThisProcess } from './process-group.js';

const KEPT_STDERR_LENGTH = 2000;
const STOP_GRACE_MS = 1000;
/** How long to wait for the last output. A process that has left the group may hold the pipes open for good. */
const OUTPUT_GRACE_MS = 500;

/**
 * A server in a child process. The SDK's own transport keeps a program alive, stops only the first process of a tree,
 * and doesn't say how that one ended.
 */
export class StdioLink implements Link {
  onclose: Link['onclose'];
  onmessage: Link['onmessage'];
  whyEnded: string | undefined;

  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  #child: ChildProcessWithoutNullStreams | undefined;
  #ended: Promise<void> = Promise.resolve();
  #stopping: Promise<void> | undefined;
  #stderr = '';

  constructor(private readonly settings: StdioSettings) {}

  async start(): Promise<void> {
    const { command, args, env, cwd, onStderr } = this.settings;
    // In a group of its own it doesn't hear Ctrl-C, so an agent that drains can finish its calls.
    const options = { cwd, env: { ...getDefaultEnvironment(), ...env }, detached: HAS_GROUPS, windowsHide: true };
    const child = spawn(command, args, options) as ChildProcessWithoutNullStreams;
    tieToThisProcess(child);
    await once(child, 'spawn');
    this.#child = child;

    const pipes = [child.stdin, child.stdout, child.stderr] as Socket[];
    // A broken pipe shows as an exit or a time-out. While a request is open, its timer keeps the program alive.
    for (const handle of [child, ...pipes]) handle.on('error', () => {}).unref();
    child.stdout.on('data', (chunk: Buffer) => this.#read(chunk));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-KEPT_STDERR_LENGTH);
      onStderr?.(text);
    });
    this.#ended = new Promise<void>((resolve) => {
      child.once('close', resolve).once('exit', (code, signal) => {
        if (!this.#stopping) this.whyEnded ??= signal ? `it was ended by ${signal}` : `it exited with code ${code}`;
        setTimeout(resolve, OUTPUT_GRACE_MS).unref();
      });
    }).then(() => {
      for (const pipe of pipes) pipe.destroy();
      this.onclose?.();
    });
    // It was closed before there was a process to stop.
    if (this.#stopping) await this.#stop();
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.#child?.stdin.writable) throw new NotDelivered('it has stopped reading its input');
    this.#child.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#stopping ??= this.#stop();
    return this.#stopping;
  }

  advice(error: unknown): string {
    const { cwd } = this.settings;
    if (!existsSync(cwd)) return `Its working directory ${cwd} doesn't exist. Correct cwd.`;
    if ((error as NodeJS.ErrnoException).syscall?.startsWith('spawn'))
      return 'Check that the program is installed, executable and on the PATH, and that its arguments are in args.';
    const stderr = stripVTControlCharacters(this.#stderr)
      .replace(/[^\P{Cc}\n\t]/gu, '')
      .trim();
    const nextStep = 'Check that the command serves MCP over stdio, and pass the variables that it needs in env.';
    return stderr ? `${nextStep} It last wrote:\n${stderr.replace(/^/gm, '  ')}` : nextStep;
  }

  #read(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch {
      this.whyEnded ??= TOO_LARGE;
      this.#child?.stdout.destroy();
      void this.close();
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Many servers log to their standard output. If the line was an answer, its call times out.
      }
    }
  }

  async #stop(): Promise<void> {
    const child = this.#child;
    if (!child) return;
    child.stdin.end();
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      await settleWithin(STOP_GRACE_MS, this.#ended);
      if (child.exitCode === null && child.signalCode === null) signalGroup(child, signal);
    }
    await settleWithin(STOP_GRACE_MS, this.#ended);
  }
}
