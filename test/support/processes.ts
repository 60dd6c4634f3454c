import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const HOOKBUS_BIN = `${ROOT}services/cli/bin/hookbus.js`;

export interface ProcessOptions {
  env?: Record<string, string | undefined>;
  cwd?: string;
}

/** Starts a program and collects what it prints. The caller stops it. */
export function startProcess(command: string, args: string[], { env, cwd = ROOT }: ProcessOptions = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env } });
  const printed = { stdout: '', stderr: '' };
  const listeners = new Set<() => void>();
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      printed[stream] += text;
      for (const listener of listeners) listener();
    });
  }
  const exited = once(child, 'close').then(([code, signal]) => ({ code, signal, ...printed }));

  return {
    child,
    printed,
    exited,
    /** Resolves with the match once either stream has printed it, and rejects if the process ends first. */
    waitFor(pattern: RegExp): Promise<RegExpExecArray> {
      return new Promise((resolve, reject) => {
        const look = () => {
          const match = pattern.exec(printed.stdout) ?? pattern.exec(printed.stderr);
          if (match && listeners.delete(look)) resolve(match);
        };
        listeners.add(look);
        look();
        exited.then(
          () => reject(new Error(`It ended without printing ${pattern}:\n${printed.stdout}${printed.stderr}`)),
          reject,
        );
      });
    },
    /** SIGKILL by default, which also ends a frozen process. */
    stop(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
  };
}

export type TestProcess = ReturnType<typeof startProcess>;

export function startNode(args: string[], options?: ProcessOptions): TestProcess {
  return startProcess(process.execPath, args, options);
}

export function startHookbus(args: string[], options?: ProcessOptions): TestProcess {
  return startNode([HOOKBUS_BIN, ...args], options);
}
