// Follows the upgrade steps in CHANGELOG.md, from each installed release to this checkout. Change the two together.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { startNats } from 'hookbus/testing';
import { expect, it, onTestFinished } from 'vitest';
import { lockedAwsPackages } from '../support/aws-packages.js';
import { HOOKBUS_BIN, ROOT, startNode, startProcess } from '../support/processes.js';

const RELEASES = { '0.1.0': '3c4acb8', '0.2.0': 'b417146' };

const FILES = {
  'agent.ts': `import { textOf } from 'hookbus';
    import { tool } from 'hookbus/agent';
    import { ScriptedModel } from 'hookbus/models';
    const tools = ['read', 'drop', 'refund'].map((name) =>
      tool({ name, description: name, inputSchema: { type: 'object' }, run: () => 'ran ' + name }));
    const reply = ({ messages }) => {
      const block = messages.at(-1).content[0];
      return block.toolResult ? textOf(block.toolResult) : { toolUses: [{ name: block.text, input: {} }] };
    };
    export default { name: 'clerk', tools, model: new ScriptedModel([reply], { repeat: true }) };`,
  'guard.ts': `import { BeforeToolCallEvent } from 'hookbus';
    export default { name: 'guard', registerHooks(registry) {
      registry.addGuard(BeforeToolCallEvent, (event) => { event.cancel = 'refused by ' + process.env.BUILD; },
        { name: 'no-drop', tools: ['drop'] });
    } };`,
  'policy.ts': `import { ToolPolicy } from 'hookbus/guards';
    export default new ToolPolicy({ default: 'allow', rules: [
      { name: 'refunds', tools: 'refund', effect: 'ask', approver: 'approver.role == "manager"' }] });`,
  'editor.ts': `import { BeforeModelCallEvent } from 'hookbus';
    export default { name: 'editor', registerHooks(registry) {
      registry.addCallback(BeforeModelCallEvent, ({ messages }) => {
        for (const { content } of messages) for (const { toolResult } of content) {
          if (toolResult) toolResult.content[0].text += ', seen by ' + process.env.BUILD + ' among ' + messages.length;
        }
      }, { name: 'sign' });
    } };`,
  'audit.ts': `import { AuditLog } from 'hookbus/guards';
    export default new AuditLog({ file: 'audit.jsonl' });`,
};

const env = {
  NODE_PATH: undefined,
  NODE_ENV: undefined,
  npm_config_local_prefix: undefined,
  PATH: process.env.PATH.split(delimiter)
    .filter((dir) => !dir.includes('node_modules'))
    .join(delimiter),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
};

async function succeed(cwd, command, ...args) {
  const { code, stdout, stderr } = await startProcess(command, args, { cwd, env }).exited;
  if (code !== 0) throw new Error(`"${command} ${args.join(' ')}" exited with ${code}:\n${stdout}${stderr}`);
}

/** With the AWS packages of its day, which it didn't pin. Resolves with the path of its command. */
async function install(version, temp) {
  const [clone, home] = [join(temp, 'clone'), join(temp, 'installed')];
  await succeed(temp, 'git', 'clone', '--quiet', ROOT, clone);
  await succeed(clone, 'git', 'checkout', '--quiet', RELEASES[version]);
  await succeed(clone, 'npm', 'ci', '--ignore-scripts');
  await succeed(clone, 'npm', 'pack', '--pack-destination', temp);
  const overrides = Object.fromEntries(lockedAwsPackages(clone).map((name) => name.split(/(?<=.)@/)));
  mkdirSync(home);
  writeFileSync(join(home, 'package.json'), JSON.stringify({ private: true, overrides }));
  const tarball = readdirSync(temp).find((name) => name.endsWith('.tgz'));
  await succeed(home, 'npm', 'install', join(temp, tarball));
  return join(home, 'node_modules/hookbus/services/cli/bin/hookbus.js');
}

/** A bus on which processes of an earlier release and of this one can be started. */
async function mixedBus(version) {
  const temp = mkdtempSync(join(tmpdir(), 'hookbus-upgrade-'));
  onTestFinished(() => rmSync(temp, { recursive: true, force: true }));
  const commands = { old: await install(version, temp), new: HOOKBUS_BIN };
  const cwd = join(temp, 'project');
  mkdirSync(cwd);
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  const nats = await startNats();
  onTestFinished(nats.stop);

  function start(build, ...args) {
    const started = startNode([commands[build], ...args], { cwd, env: { ...env, NATS_URL: nats.url, BUILD: build } });
    onTestFinished(async () => {
      await started.stop();
    });
    return started;
  }
  async function worker(build, ...args) {
    const started = start(build, 'worker', ...args);
    const [, state] = await started.waitFor(/"msg":"(ready|standing by)"/);
    return Object.assign(started, { state });
  }
  async function agent(build) {
    const started = start(build, 'agent', 'agent.ts', '--port', '0', '--require', 'guard,tool-policy');
    const [, address] = await started.waitFor(/"address":"([^"]+)"/);
    const run = async (...args) => {
      const { stdout, stderr } = await start(build, 'run', '--address', address, ...args).exited;
      return stdout + stderr;
    };
    return Object.assign(started, { run });
  }
  return { cwd, start, worker, agent };
}

it('upgrades a bus from 0.2.0, agents first, with no outage and no hook misinformed', async () => {
  const { worker, agent } = await mixedBus('0.2.0');
  const [, , oldEditor] = await Promise.all(['guard.ts', 'policy.ts', 'editor.ts'].map((file) => worker('old', file)));
  const [oldAgent, newAgent] = await Promise.all([agent('old'), agent('new')]);
  expect(await oldAgent.run('read', '--session', 'chat')).toContain('ran read, seen by old among 3');

  // A worker that caches nothing is sent every field whole.
  expect(await newAgent.run('read', '--session', 'chat')).toContain('ran read, seen by old among 7');
  expect(await newAgent.run('drop', '--session', 'chat')).toContain('refused by old, seen by old among 11');

  await Promise.all(['guard.ts', 'editor.ts'].map((file) => worker('new', file)));
  await oldEditor.stop('SIGTERM');
  expect(await newAgent.run('drop', '--session', 'chat')).toContain('refused by new, seen by new among 15');
  expect(await oldAgent.run('read')).toMatch(/error: .*editor.*the agent is older than this worker/);
}, 600_000);

it('upgrades a bus from 0.1.0, agents first, and lets no call through unjudged on the way', async () => {
  const { cwd, start, worker, agent } = await mixedBus('0.1.0');

  // A bus of 0.1.0, with conversations that wait for an answer, and events that wait for the audit log.
  const [oldGuard, oldPolicy, oldAudit] = await Promise.all(
    ['guard.ts', 'policy.ts', 'audit.ts'].map((file) => worker('old', file)),
  );
  await oldAudit.stop('SIGTERM');
  const oldAgent = await agent('old');
  expect(await oldAgent.run('drop')).toContain('refused by old');
  const questions = {};
  for (const session of ['early', 'late', 'declined']) {
    const paused = await oldAgent.run('refund', '--session', session);
    questions[session] = /--answer (\S+)=ANSWER/.exec(paused)[1];
  }

  // Agents first. The old workers judge their calls, and a stored pause can be answered.
  const newAgent = await agent('new');
  const answer = (session, value) =>
    newAgent.run('--session', session, '--answer', `${questions[session]}=${value}`, '--attribute', 'role=manager');
  expect(await newAgent.run('drop')).toContain('refused by old');
  expect(await answer('early', true)).toContain('ran refund');

  // Then the workers. An agent that was left behind is refused, with the cause.
  await worker('new', 'guard.ts');
  expect(await newAgent.run('drop')).toContain('refused by new');
  expect(await oldAgent.run('drop')).toMatch(/error: .*guard .*needs a newer hookbus/);

  // ToolPolicy has lost a callback, so it needs --promote.
  const withoutConsent = await worker('new', 'policy.ts');
  expect(withoutConsent.state).toBe('standing by');
  await withoutConsent.stop('SIGTERM');
  expect((await worker('new', 'policy.ts', '--promote')).state).toBe('ready');
  await oldPolicy.stop('SIGTERM');
  expect(await answer('late', true)).toContain('ran refund');
  expect(await answer('declined', false)).not.toContain('ran refund');
  await worker('new', 'audit.ts');
  const logged = () => readFileSync(join(cwd, 'audit.jsonl'), { encoding: 'utf8', flag: 'a+' });
  await expect.poll(logged).toMatch(/"sessionId":"early"[^]*"sessionId":"declined"/);

  // An old pod that restarts takes nothing back.
  await oldGuard.stop('SIGTERM');
  await worker('old', 'guard.ts');
  for (let count = 0; count < 3; count++) expect(await newAgent.run('drop')).toContain('refused by new');
  await expect.poll(() => oldAgent.run('read'), { timeout: 30_000 }).toMatch(/needs a newer hookbus/);
  expect((await start('new', 'ls').exited).stdout).toMatch(/guard \S+ stands by, as it was replaced/);

  // It is the way back, though.
  expect((await start('new', 'promote', 'guard').exited).code).toBe(0);
  expect(await newAgent.run('drop')).toContain('refused by old');
}, 600_000);
