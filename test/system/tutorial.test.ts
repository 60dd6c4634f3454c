import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { freePort } from 'hookbus/testing';
import { expect, it, onTestFinished } from 'vitest';
import { ROOT } from '../support/processes.js';

const env = {
  ...process.env,
  // What "npm test" and vitest add would let the checkout's own packages stand in for missing ones.
  NODE_PATH: undefined,
  NODE_ENV: undefined,
  npm_config_local_prefix: undefined,
  PATH: process.env.PATH.split(delimiter)
    .filter((dir) => !dir.includes('node_modules'))
    .join(delimiter),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  // If the installed command were missing, npx must not fetch a package of that name.
  npm_config_yes: 'false',
  FORCE_COLOR: undefined,
  NATS_URL: '127.0.0.1:1',
};

/** "npm pack" builds, so it gets a clone of the last commit and leaves the working tree alone. */
function installHookbus(temp) {
  const [clone, home] = [join(temp, 'clone'), join(temp, 'home')];
  const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, env, stdio: 'pipe' });
  run(temp, 'git', 'clone', '--quiet', ROOT, clone);
  run(clone, 'npm', 'ci', '--ignore-scripts');
  run(clone, 'npm', 'pack', '--pack-destination', temp);
  const tarball = readdirSync(temp).find((name) => name.endsWith('.tgz'));
  mkdirSync(home);
  writeFileSync(join(home, 'package.json'), '{ "private": true }');
  run(home, 'npm', 'install', join(temp, tarball));
  return home;
}

/** Runs one block at a time, and keeps the directory and variables that earlier ones set. */
class Terminal {
  output = '';
  #settings = [];
  #job;

  constructor(options) {
    this.options = options;
    onTestFinished(() => this.#signal('SIGKILL'));
  }

  type(script) {
    // In a group of its own, so that Ctrl-C reaches all of it, as at a terminal.
    const child = spawn('sh', ['-ec', [...this.#settings, script].join('\n')], { ...this.options, detached: true });
    this.#settings.push(...script.split('\n').filter((line) => /^(cd|export) /.test(line)));
    this.output = '';
    for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => (this.output += text));
    this.#job = { child, closed: once(child, 'close'), code: Number(/# exits with (\d+)/.exec(script)?.[1] ?? 0) };
  }

  async awaitPrompt() {
    if (!this.#job) return;
    const [code] = await this.#job.closed;
    if (code !== this.#job.code) throw new Error(`It exited with ${code}:\n${this.output}`);
    this.#job = undefined;
  }

  awaitOutput(text) {
    return expect.poll(() => this.output, { timeout: 120_000 }).toMatch(patternOf(text));
  }

  async interrupt() {
    this.#signal('SIGINT');
    await this.#job.closed;
    this.#job = undefined;
  }

  #signal(signal) {
    const child = this.#job?.child;
    if (child?.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal);
  }
}

/** The lines, in order, with anything between them. */
function patternOf(text) {
  const escaped = text.trim().replace(/[.*+?^${}()|[\]\\]/g, '\\$&');
  return new RegExp(escaped.replaceAll('PORT', '\\d+').replace(/ +/g, ' +').replaceAll('\n', '[^]*'));
}

it("runs the tutorial's commands from an installed package, and they print what it says", async () => {
  const temp = mkdtempSync(join(tmpdir(), 'hookbus-tutorial-'));
  onTestFinished(() => rmSync(temp, { recursive: true, force: true }));
  const cwd = installHookbus(temp);
  const port = await freePort();
  const options = { cwd, env: { ...env, HOOKBUS_PORT: `${port}`, HOOKBUS_ADDRESS: `127.0.0.1:${port}` } };
  const terminals = { 1: new Terminal(options), 2: new Terminal(options), 3: new Terminal(options) };
  const page = readFileSync(join(ROOT, 'docs/start/tutorial.md'), 'utf8');

  let current;
  for (const [, language, block] of page.matchAll(/^```(\w+)\n(.*?)^```$/gms)) {
    const [heading] = block.split('\n');
    if (language === 'ts') writeFileSync(join(cwd, 'sql-policy', heading.slice('// '.length)), block);
    else if (language === 'text') await current.awaitOutput(block);
    else {
      const natsPort = /nats:\/\/127\.0\.0\.1:(\d+)/.exec(terminals[1].output)?.[1];
      for (const number of heading.match(/\d/g)) {
        current = terminals[number];
        await (heading.includes('Ctrl-C') ? current.interrupt() : current.awaitPrompt());
        current.type(block.replaceAll(':PORT', `:${natsPort}`));
      }
    }
  }

  await terminals[3].awaitPrompt();
  expect(terminals[1].output).toMatch(/sql-policy\/no-drop .*━.* cancelled/);
  for (const terminal of [terminals[2], terminals[1]]) {
    await terminal.interrupt();
    expect(terminal.output).toContain('stopped');
  }
});
