import { cpSync, mkdirSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { startProcess } from '../../support/processes.js';

// What "npm test" and vitest add would let the checkout's own packages stand in for missing ones.
const CLEAN_ENV = {
  NODE_PATH: undefined,
  NODE_ENV: undefined,
  npm_config_local_prefix: undefined,
  npm_config_prefer_offline: 'true',
  PATH: process.env.PATH.split(delimiter)
    .filter((dir) => !dir.includes('node_modules'))
    .join(delimiter),
};

export async function run(cwd, command, ...args) {
  const { code, stdout, stderr } = await startProcess(command, args, { cwd, env: CLEAN_ENV }).exited;
  if (code !== 0) throw new Error(`"${command} ${args.join(' ')}" exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/** Follows the Dockerfile, with a directory for each stage's file system. Resolves with the last stage. */
export async function buildImage(context, directory) {
  const stages = {};
  let stage;
  const instructions = {
    FROM(text) {
      const name = / AS (\w+)$/.exec(text)?.[1] ?? 'image';
      stage = stages[name] = { root: join(directory, name), env: { ...CLEAN_ENV } };
    },
    WORKDIR(path) {
      stage.cwd = join(stage.root, path);
      mkdirSync(stage.cwd, { recursive: true });
    },
    COPY(text) {
      const [, from, source, target] = /^(?:--from=(\w+) )?(\S+) (\S+)$/.exec(text);
      const options = { recursive: true, verbatimSymlinks: true, filter: (path) => !path.endsWith('/.git') };
      cpSync(join(from ? stages[from].root : context, source), resolve(stage.cwd, target), options);
    },
    RUN: (script) => run(stage.cwd, 'sh', '-c', script),
    ENV(text) {
      const [name, value] = text.split('=');
      stage.env[name] = value.replace(/^\//, `${stage.root}/`).replace('$PATH', stage.env.PATH);
    },
    USER: (user) => (stage.user = user),
    ENTRYPOINT: (json) => (stage.entrypoint = JSON.parse(json)),
    CMD: (json) => (stage.cmd = JSON.parse(json)),
  };
  const dockerfile = readFileSync(join(context, 'deploy/Dockerfile'), 'utf8');
  for (const [, instruction, text] of dockerfile.matchAll(/^([^#\s]+) (.*)$/gm)) await instructions[instruction](text);
  return stage;
}
