import { type ChildProcess, spawn } from 'node:child_process';

/** Windows has no process groups. There, Node itself ends its children when it ends. */
export const HAS_GROUPS = process.platform !== 'win32';

/** Waits for its input to close, leaves the server a second to notice the same, and then ends the group. */
const WATCHDOG = 'read _; sleep 1; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"';

/** Signals a child with all that it has started, as `npx` and `uvx` are only the parents of the real server. */
export function signalGroup(child: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (HAS_GROUPS && child.pid) process.kill(-child.pid, signal);
    else child.kill(signal);
  } catch {
    // Nobody is left in the group.
  }
}

/** Sees to it that the child's group outlives neither the child nor this process, even if this process is killed. */
export function tieToThisProcess(child: ChildProcess): void {
  if (!HAS_GROUPS || !child.pid) return;
  const watchdog = spawn('/bin/sh', ['-c', WATCHDOG, 'hookbus-mcp-watchdog', String(child.pid)], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: { PATH: process.env.PATH },
  });
  // An image without a shell is a container, whose processes end together.
  watchdog.on('error', () => {}).unref();
  child.once('exit', () => {
    signalGroup(child, 'SIGKILL');
    watchdog.kill('SIGKILL');
  });
}
