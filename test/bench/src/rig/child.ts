import { fork } from 'node:child_process';
import { once } from 'node:events';

/** How the benchmark calls its child processes. */

type Commands = Record<string, (...args: never[]) => unknown>;
type Request = [id: number, name: string, args: never[]];
type Reply = [id: number, result: unknown];

export interface Child<C extends Commands> {
  call<Name extends keyof C>(name: Name, ...args: Parameters<C[Name]>): Promise<Awaited<ReturnType<C[Name]>>>;
  stop(): Promise<unknown>;
}

/** In the child. It ends with its parent, and a command that fails ends both. */
export function obey(commands: Commands): void {
  process.on('message', ([id, name, args]: Request) => {
    void Promise.resolve(commands[name]?.(...args)).then((result) => process.send?.([id, result] satisfies Reply));
  });
  process.on('disconnect', () => process.exit());
  process.send?.('ready');
}

/** In the parent. `program` is a file in processes/. */
export async function startChild<C extends Commands>(program: string, env: NodeJS.ProcessEnv = {}): Promise<Child<C>> {
  const file = new URL(`../processes/${program}.js`, import.meta.url);
  const child = fork(file, { env: { ...process.env, ...env }, serialization: 'advanced' });
  let isStopping = false;
  child.on('exit', () => {
    if (!isStopping) throw new Error(`The benchmark's ${program} process ended early. Its error is above.`);
  });
  await once(child, 'message');

  const waiting = new Map<number, (result: never) => void>();
  let calls = 0;
  child.on('message', ([id, result]: Reply) => {
    waiting.get(id)?.(result as never);
    waiting.delete(id);
  });
  return {
    call: (name, ...args) =>
      new Promise((resolve) => {
        waiting.set(++calls, resolve);
        child.send([calls, name, args]);
      }),
    stop() {
      isStopping = true;
      child.disconnect();
      return once(child, 'exit');
    },
  };
}
