import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';

/** How the benchmark calls its child processes. */

export interface Endpoints {
  readonly httpPort: number;
  readonly grpcPort: number;
}

type Commands = Record<string, (...args: never[]) => unknown>;

export interface Child<C extends Commands> {
  call<Name extends keyof C>(name: Name, ...args: Parameters<C[Name]>): Promise<Awaited<ReturnType<C[Name]>>>;
  stop(): Promise<unknown>;
}

/** In the child. It ends with its parent. */
export function obey(commands: Commands): void {
  process.on('message', ([name, args]: [string, never[]]) => {
    void Promise.resolve(commands[name]?.(...args)).then((result) => process.send?.([result]));
  });
  process.on('disconnect', () => process.exit());
  process.send?.([]);
}

/** In the parent, which makes one call at a time. */
export async function startChild<C extends Commands>(
  file: string,
  env: Record<string, string> = {},
): Promise<Child<C>> {
  const child = fork(new URL(file, import.meta.url), { env: { ...process.env, ...env } });
  const exited = once(child, 'exit');
  await replyOf(child);
  return {
    call(name, ...args) {
      child.send([name, args]);
      return replyOf(child) as never;
    },
    stop() {
      if (child.connected) child.disconnect();
      return exited;
    },
  };
}

function replyOf(child: ChildProcess): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const onExit = () => reject(new Error('A process of the benchmark ended early.'));
    child.once('exit', onExit).once('message', ([result]: unknown[]) => {
      child.off('exit', onExit);
      resolve(result);
    });
  });
}

/** The heap, once nothing more can be collected. */
export function heapBytes(): number {
  globalThis.gc?.();
  globalThis.gc?.();
  return process.memoryUsage().heapUsed;
}
