import { execFile } from 'node:child_process';

interface RunOptions {
  readonly cwd?: string;
  /** Added to this process's variables. */
  readonly env?: Readonly<Record<string, string>>;
  readonly timeoutMs?: number;
}

/** Resolves with a program's output. A failure's message is one line: the last thing that the program said. */
export function runProgram(
  program: string,
  args: readonly string[],
  { cwd, env, timeoutMs = 120_000 }: RunOptions,
): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { cwd, env: { ...process.env, ...env }, timeout: timeoutMs }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const lastLine = stderr.trim().split('\n').at(-1)?.trim();
      const reason = error.killed ? `no result after ${timeoutMs / 1000} s` : lastLine || error.code;
      reject(new Error(`${program} failed (${reason})`));
    });
  });
}
