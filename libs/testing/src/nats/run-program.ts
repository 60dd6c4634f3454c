import { execFile } from 'node:child_process';

const TIMEOUT_MS = 120_000;

/** Runs a program to its end. A failure's message is one line: the last thing that the program said. */
export function runProgram(program: string, args: readonly string[], cwd: string): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { cwd, timeout: TIMEOUT_MS }, (error, _stdout, stderr) => {
      if (!error) return resolve();
      const lastLine = stderr.trim().split('\n').at(-1);
      const reason = error.killed ? `no result after ${TIMEOUT_MS / 1000} s` : lastLine || error.code;
      reject(new Error(`${program} failed (${reason})`));
    });
  });
}
