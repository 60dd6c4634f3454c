import { spawn } from 'node:child_process';

const WAIT_AND_KILL = 'import os, sys; os.read(0, 1); os.killpg(int(sys.argv[1]), 9)';

/**
 * Kills Python's group of processes once it has `ended`, or this process has, even by SIGKILL. That takes a process of its
 * own: a hook that holds the interpreter never sees its pipe close, and the pools that hooks start outlive their parent.
 */
export function killGroupAfter(ended: Promise<unknown>, group: number, python: string): void {
  const watcher = spawn(python, ['-I', '-S', '-c', WAIT_AND_KILL, String(group)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  watcher.on('error', ({ message }) => process.emitWarning(`Python may outlive this process: ${message}`));
  void ended.then(() => watcher.stdin?.destroy());
}
