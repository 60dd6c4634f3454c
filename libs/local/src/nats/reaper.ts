import { spawn } from 'node:child_process';
import { once } from 'node:events';

// Each line of input is the server's current pid, or empty while there is none. Input ends when its writer does.
const SCRIPT = 'pid=; while read -r line; do pid=$line; done; [ -n "$pid" ] && kill -9 "$pid"; rm -rf "$1"';

export interface Reaper {
  watch(pid: number | undefined): void;
  dismiss(): Promise<void>;
}

/**
 * Kills the watched server and removes `dir` if this process ends first. It is a process of its own because an "exit"
 * listener doesn't run after a signal, and a signal listener would change how the caller's program handles Ctrl-C.
 */
export function startReaper(dir: string): Reaper | undefined {
  // Windows ends a process's children with it.
  if (process.platform === 'win32') return undefined;

  const shell = spawn('/bin/sh', ['-c', SCRIPT, 'hookbus-nats-reaper', dir], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const closed = once(shell, 'close');
  // A supervisor that stops a whole tree of processes may have ended the shell already.
  shell.stdin.on('error', () => {});
  shell.unref();
  return {
    watch: (pid) => void shell.stdin.write(`${pid ?? ''}\n`),
    async dismiss() {
      shell.ref();
      shell.kill('SIGKILL');
      await closed;
    },
  };
}
