import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCredentials, writeNatsConfig } from 'hookbus/bus';
import { expect, test } from 'vitest';
import { expectShortFailure, project } from '../cli/support.js';

const YAML = 'agents: [analyst]\nteams:\n  - name: security\n    services:\n      - sql-policy\n      - limiter\n';
const team = (name, ...services) => ({ name, services });
const filesIn = (dir) =>
  Object.fromEntries(readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), 'utf8')]));

test('a file, its Windows form and flags give the same private files, and the server gets no secret', async () => {
  const { dir, run } = project({ 'teams.yaml': YAML, 'windows.yaml': `\ufeff${YAML.replaceAll('\n', '\r\n')}` });
  expect((await run(['nats-config', 'teams.yaml'])).stdout).toMatch(/^new +nats.team-security\.creds$/m);
  const first = filesIn(join(dir, 'nats'));
  const { 'accounts.conf': config, ...credentials } = first;
  expect(Object.keys(credentials)).toEqual(['agent-analyst.creds', 'operator.creds', 'team-security.creds']);
  for (const text of Object.values(credentials)) expect(config).not.toContain(/^SU\w+/m.exec(text)[0]);

  chmodSync(join(dir, 'nats/operator.creds'), 0o644);
  for (const args of [['windows.yaml'], ['--agent', 'analyst', '--team', 'security=sql-policy,limiter']]) {
    expect((await run(['nats-config', ...args])).stdout).toMatch(/^kept +nats.operator\.creds$/m);
    expect(filesIn(join(dir, 'nats'))).toEqual(first);
  }
  for (const name of Object.keys(credentials)) expect(statSync(join(dir, 'nats', name)).mode & 0o777).toBe(0o600);
});

test('a key that is written twice is refused with the file and the line', async () => {
  const { run } = project({ 'teams.yaml': `${YAML}teams: []\n` });
  expectShortFailure(await run(['nats-config', 'teams.yaml']), /teams\.yaml: .*unique.*line 7/);
});

test.for([
  [{ team: [] }, 'Unrecognized key: "team"'],
  [{ teams: [{ ...team('red', 'a'), service: 'b' }] }, 'teams[0]: Unrecognized key: "service"'],
  [{ teams: [team('red', '*')] }, 'teams[0].services[0]: expected 1 to 64'],
  [{ teams: [team('red', 'a.candidate')] }, 'teams[0].services[0]: expected 1 to 64'],
  [{ teams: [team('../red', 'a')] }, 'teams[0].name: expected 1 to 64'],
  [{ teams: [team('red')] }, 'teams[0].services: expected at least one'],
  [{ namespace: 'a.b' }, 'namespace: expected 1 to 64'],
  [{ agents: ['ann', 'Ann'] }, 'the agent "Ann" is listed twice'],
  [{ teams: [team('red', 'a'), team('red', 'b')] }, 'the team "red" is listed twice'],
  [{ teams: [team('red', 'a', 'a')] }, 'the team "red" lists the service "a" twice'],
  [{ teams: [team('red', 'a'), team('blue', 'a')] }, 'the service "a" is claimed by both "red" and "blue"'],
])('%j is refused, and nothing is written', async ([plan, problem]) => {
  const directory = join(project({}).dir, 'nats');
  const writing = writeNatsConfig({ agents: ['ann'], ...plan }, { directory, source: 'teams.yaml' });
  await expect(writing).rejects.toThrow(`teams.yaml is not valid: ${problem as string}`);
  expect(existsSync(directory)).toBe(false);
});

test('credentials survive a Windows editor, and ones that are damaged or copied are not replaced in silence', async () => {
  const directory = project({}).dir;
  const write = () => writeNatsConfig({ namespace: 'prod', agents: ['ann'] }, { directory });
  const file = join(directory, 'agent-ann.creds');
  await write();
  const text = readFileSync(file, 'utf8');

  writeFileSync(file, `\ufeff${text.replaceAll('\n', '\r\n')}`);
  expect(await readCredentials(file)).toMatchObject({ role: 'agent', namespace: 'prod' });
  writeFileSync(file, text.replace(/^(SU\w+)\w$/m, '$1'));
  await expect(write()).rejects.toThrow(`${file} holds no key that can be read`);
  await expect(readCredentials(file)).rejects.toThrow(`${file} is not a NATS credentials file`);
  copyFileSync(join(directory, 'operator.creds'), file);
  await expect(write()).rejects.toThrow(`${file} has the same key as another`);
});
