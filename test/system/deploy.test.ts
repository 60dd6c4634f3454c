import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { createConnection } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { connectBus } from 'hookbus/bus';
import { startSpanCollector } from 'hookbus/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CURRENT_VERSION } from '../../libs/local/src/nats/server-version.js';
import { act } from '../bus/support/agents.js';
import { providerFile } from '../cli/support.js';
import { httpClient } from '../service/http-client.js';
import { installedAwsPackages, lockedAwsPackages } from '../support/aws-packages.js';
import { skipOnOldNats } from '../support/old-nats.js';
import { ROOT, startProcess } from '../support/processes.js';
import { findTool } from '../support/tools.js';
import { hostContainers, PATIENTLY, readEnvFile } from './deploy/containers.js';
import { buildImage, run } from './deploy/image.js';
import { hostPods, readManifests } from './deploy/pods.js';

const WORKERS = ['audit', 'decision-log', 'limiter', 'policy', 'privacy', 'stopwatch'];
const UP = /"ready"|"listening"/;
const NATS_IMAGE = `nats:${CURRENT_VERSION}-alpine`;

skipOnOldNats();

let directory;
let clone;
let secrets;
let image;

// "npm pack" builds, so it gets a clone of the last commit and leaves the working tree alone.
beforeAll(async () => {
  directory = mkdtempSync(join(tmpdir(), 'hookbus-deploy-'));
  clone = join(directory, 'clone');
  secrets = join(clone, 'deploy/secrets');
  await run(directory, 'git', 'clone', '--quiet', ROOT, clone);
  image = await buildImage(clone, directory);
  await run(clone, 'deploy/make-secrets.sh');
}, 600_000);
afterAll(() => rmSync(directory, { recursive: true, force: true }));

function hookbus(...args) {
  return startProcess(image.entrypoint[0], args, { cwd: image.cwd, env: image.env }).exited;
}

/** The demo's conversation: a guard refuses one call, and another awaits the supervisor. */
async function expectDemoToWork(address, httpsAddress) {
  const as = (who) => ['--address', address, '--ca', `${secrets}/tls.crt`, '--token-file', `${secrets}/${who}.token`];
  const asked = await hookbus('run', 'I am 078-05-1120', '--session', 's1', '--json', ...as('customer'));
  expect(asked).toMatchObject({ code: 4, stderr: expect.stringContaining('Cannot divide by zero') });

  const answer = ['run', '--session', 's1', '--answer', `${JSON.parse(asked.stdout).interrupts[0].id}=yes`];
  expect((await hookbus(...answer, ...as('customer'))).stderr).toContain('Only an approver');
  expect(await hookbus(...answer, ...as('supervisor'))).toMatchObject({ code: 0, stdout: '' });
  expect((await hookbus('sessions', 'show', 's1', ...as('customer'))).stdout).toMatch(/\[SSN\][^]*Refunded \$25/);

  const authorization = `Bearer ${readFileSync(`${secrets}/customer.token`, 'utf8').trim()}`;
  const stored = (headers) =>
    httpClient(`https://${httpsAddress}`, { ca: readFileSync(`${secrets}/tls.crt`), headers }).get('s1');
  expect((await stored({ authorization })).text).toContain('Refunded $25');
  expect((await stored({})).status).toBe(401);
}

/** The packed console serves its page, and reaches the bus and the agent as the supervisor. */
async function expectConsoleToWork(address) {
  const ca = readFileSync(`${secrets}/tls.crt`);
  async function send(method, path, who) {
    const authorization = `Bearer ${readFileSync(`${secrets}/${who}.token`, 'utf8').trim()}`;
    const headers = { authorization, 'content-type': 'application/json' };
    const sent = request(`https://${address}${path}`, { method, ca, headers }).end(
      method === 'POST' ? '{}' : undefined,
    );
    const [response] = await once(sent, 'response');
    return Buffer.concat(await response.toArray()).toString();
  }
  expect(await send('GET', '/console.js', 'customer')).toContain('Nothing is waiting');
  expect(await send('POST', '/api/chains', 'customer')).toContain('may not view');
  expect(await send('POST', '/api/chains', 'supervisor')).toContain('approve-refund');
  expect(JSON.parse(await send('POST', '/api/inbox', 'supervisor'))).toMatchObject({ questions: [], problems: [] });
}

async function expectCleanStop(processes) {
  const token = readFileSync(`${secrets}/customer.token`, 'utf8').trim();
  for (const { code, stderr } of await Promise.all(processes.map(({ stop }) => stop('SIGTERM')))) {
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.not.stringContaining(token) });
  }
}

async function expectSyncedAndClosedToStrangers({ addressOf }, host) {
  const { config } = await (await fetch(`http://${addressOf(host, 8222)}/jsz`)).json();
  expect(config.sync_always).toBe(true);
  await expect(connectBus({ servers: addressOf(host, 4222) })).rejects.toThrow('Check the credentials');
}

test('make-secrets.sh adds what is missing, and keeps the rest', async () => {
  const contents = () =>
    Object.fromEntries(readdirSync(secrets).map((name) => [name, readFileSync(join(secrets, name), 'utf8')]));
  const before = contents();
  rmSync(join(secrets, 'nats.env'));
  await run(clone, 'deploy/make-secrets.sh');
  expect(contents()).toEqual({ ...before, 'nats.env': expect.not.stringContaining(before['nats.env']) });
});

test('the image runs the packed command with the AWS packages that were tested, and not as root', async () => {
  expect(installedAwsPackages(image.cwd)).toEqual(lockedAwsPackages(clone));
  expect(image.user).toBe('1000:1000');
  expect(await hookbus(...image.cmd)).toMatchObject({ code: 0, stdout: expect.stringContaining('Usage: hookbus') });
});

describe('compose.yaml', () => {
  let config;
  beforeAll(async () => {
    const args = ['-f', 'deploy/compose.yaml', 'config', '--format', 'json'];
    config = JSON.parse(await run(clone, findTool('docker-compose'), ...args));
  });

  test('publishes on loopback only, and nothing stands in the way of --scale', () => {
    const { services } = config;
    expect(services.nats.image).toBe(NATS_IMAGE);
    const published = Object.values(services).flatMap(({ ports = [] }) => ports);
    expect(new Set(published.map((port) => port.host_ip))).toEqual(new Set(['127.0.0.1']));
    expect(services.jaeger.ports.map((port) => port.published)).toEqual(['16686', '4317', '4318']);
    for (const name of ['agent', ...WORKERS]) {
      expect(services[name].container_name).toBeUndefined();
      expect((services[name].ports ?? []).filter((port) => !port.published.includes('-'))).toEqual([]);
    }
  });

  test('its commands serve the demo, pass their health checks and export traces', async () => {
    const collector = await startSpanCollector();
    onTestFinished(collector.stop);
    const names = ['agent', 'console', ...WORKERS];
    const elsewhere = { 'jaeger:4318': new URL(collector.url).port, 'localhost:16686': '16686' };
    const engine = await hostContainers(['nats', ...names], { image, directory, elsewhere });
    const { services } = config;

    const { command, environment, volumes, configs } = services.nats;
    const natsConfig = join(engine.volume(), 'nats.conf');
    const written = readFileSync(config.configs[configs[0].source].file, 'utf8');
    writeFileSync(natsConfig, engine.localize('nats', written, { [volumes[0].target]: engine.volume() }));
    const mounts = { [configs[0].target]: natsConfig };
    expect((await engine.start('nats', command, { mounts }).exited).stderr).toContain('NATS_TOKEN');
    engine.start('nats', command, { env: environment, mounts });
    const { port, pathname } = new URL(services.nats.healthcheck.test.at(-1));
    await expect.poll(() => engine.probe('nats', port, pathname), PATIENTLY).toBe(200);
    await expectSyncedAndClosedToStrangers(engine, 'nats');

    const processes = names.map((name) => {
      const { command, environment: env, secrets: used = [] } = services[name];
      const mounts = Object.fromEntries(used.map(({ source, target }) => [target, config.secrets[source].file]));
      return engine.start(name, [...image.entrypoint, ...command], { env, mounts });
    });
    await Promise.all(processes.map((started) => started.waitFor(UP)));
    for (const name of names) {
      expect((await engine.start(name, services[name].healthcheck.test.slice(1)).exited).code).toBe(0);
    }

    await expectDemoToWork(...services.agent.ports.map(({ target }) => engine.addressOf('agent', target)));
    await expectConsoleToWork(engine.addressOf('console', services.console.ports[0].target));
    await expectCleanStop(processes);
    const traced = collector.spans.map(({ resource }) => resource['service.name']);
    expect(traced).toEqual(expect.arrayContaining(['support', 'policy', 'privacy']));
  });
});

describe('the Kubernetes manifests', () => {
  let manifests;
  const all = (kind) => manifests.all(kind);
  beforeAll(async () => {
    manifests = readManifests(await run(clone, findTool('kustomize'), 'build', 'deploy/kubernetes'));
  });

  function render(imageName) {
    const PATH = [dirname(findTool('kustomize')), process.env.PATH].join(delimiter);
    return startProcess('deploy/render.sh', [imageName], { cwd: clone, env: { PATH } }).exited;
  }
  const byDigest = (digit) => `localhost/hookbus@sha256:${digit.repeat(64)}`;
  const rendered = async (digit) => readManifests((await render(byDigest(digit))).stdout);

  async function startCluster(pods) {
    const nodes = manifests.natsPods();
    const cluster = await hostPods([...nodes, ...pods], { image, directory, secrets });
    for (const node of nodes) cluster.start(node);
    await Promise.all(nodes.map((node) => cluster.expectProbes(node)));
    return cluster;
  }

  test('give each workload a disruption budget of its own, time to drain, and the guards an autoscaler', () => {
    for (const { spec } of [...all('Deployment'), ...all('StatefulSet')]) {
      const { metadata, spec: pod } = spec.template;
      const covers = (budget) =>
        Object.entries(budget.spec.selector.matchLabels).every(([key, value]) => metadata.labels[key] === value);
      expect(all('PodDisruptionBudget').filter(covers)).toMatchObject([{ spec: { selector: spec.selector } }]);
      expect(pod.securityContext.runAsNonRoot).toBe(true);
      const drainMs = pod.containers[0].env.find(({ name }) => name === 'HOOKBUS_DRAIN_MS')?.value ?? 0;
      expect(pod.terminationGracePeriodSeconds).toBeGreaterThanOrEqual(drainMs / 1000 + 10);
    }
    const scaled = all('HorizontalPodAutoscaler').map(({ spec }) => spec.scaleTargetRef.name);
    const unfixed = all('Deployment').filter(({ spec }) => spec.replicas === undefined);
    expect(scaled).toEqual(['policy-worker', 'privacy-worker']);
    expect(unfixed.map(({ metadata }) => metadata.name)).toEqual(scaled);
  });

  test("start all of a worker's new pods at once, stop no old one before its successor is ready, and let idle ones go", () => {
    expect(manifests.natsPods()[0].spec.containers[0].image).toBe(NATS_IMAGE);
    for (const name of WORKERS.map((worker) => `${worker}-worker`)) {
      const { strategy } = manifests.named('Deployment', name).spec;
      expect(strategy.rollingUpdate).toEqual({ maxSurge: '100%', maxUnavailable: 0 });
      expect(manifests.named('PodDisruptionBudget', name).spec.unhealthyPodEvictionPolicy).toBe('AlwaysAllow');
    }
  });

  test('are rendered with a release that follows the image and the configuration, and never for a tag', async () => {
    async function releaseFor(digit) {
      const [{ image: name, env }] = (await rendered(digit)).podOf('policy-worker').spec.containers;
      expect(name).toBe(byDigest(digit));
      return env.find((variable) => variable.name === 'HOOKBUS_RELEASE').value;
    }
    const first = await releaseFor('1');
    expect(await releaseFor('1')).toBe(first);
    expect(await releaseFor('2')).not.toBe(first);

    const file = join(clone, 'deploy/kubernetes/kustomization.yaml');
    const text = readFileSync(file, 'utf8');
    onTestFinished(() => writeFileSync(file, text));
    writeFileSync(file, text.replace('HOOKBUS_STORE_REPLICAS=3', 'HOOKBUS_STORE_REPLICAS=1'));
    expect(await releaseFor('1')).not.toBe(first);

    expect(await render('hookbus:latest')).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('digest'),
    });
  });

  test('their commands serve the demo on a cluster of three, and pass their probes', async () => {
    const pods = all('Deployment').map(({ metadata }) => manifests.podOf(metadata.name));
    const cluster = await startCluster(pods);
    await expectSyncedAndClosedToStrangers(cluster, 'nats-0.nats');
    const route = createConnection(cluster.addressOf('nats-0.nats', 6222).split(':')[1], '127.0.0.1');
    expect(String(await once(route, 'data'))).toContain('"auth_required":true');
    route.destroy();
    const processes = await Promise.all(pods.map((pod) => cluster.startUntil(UP, pod)));
    await Promise.all(pods.map((pod) => cluster.expectProbes(pod)));

    await expectDemoToWork(cluster.addressOf('agent', 50051), cluster.addressOf('agent', 8787));
    await expectConsoleToWork(cluster.addressOf('console', 7470));
    await expectCleanStop(processes);
  });

  test('a roll-out takes over, the way back is to undo it and promote, and one that loosens waits', async () => {
    /** A worker's two pods, from an image whose guard has this name and refuses with the image's number. */
    async function replicaSet(digit, guard) {
      const file = join(image.cwd, `policy-${digit}.ts`);
      const refuse = `(event) => { event.cancel = 'image ${digit}'; }`;
      writeFileSync(
        file,
        providerFile('policy', `registry.addGuard(events.BeforeToolCallEvent, ${refuse}, { name: '${guard}' });`),
      );
      const { podOf } = await rendered(digit);
      return { file, pods: ['a', 'b'].map((suffix) => podOf('policy-worker', `policy-${digit}${suffix}`)) };
    }
    const [old, next, looser] = [
      await replicaSet('1', 'rule'),
      await replicaSet('2', 'rule'),
      await replicaSet('3', 'other'),
    ];
    const agent = manifests.podOf('agent');
    const cluster = await startCluster([agent, ...old.pods, ...next.pods, ...looser.pods]);
    const start = ({ pods, file }, logged) =>
      Promise.all(pods.map((pod) => cluster.startUntil(logged, pod, { 'example/hooks/policy.ts': file })));
    const expectReadiness = ({ pods }, status) => Promise.all(pods.map((pod) => cluster.expectProbes(pod, status)));
    const promote = () => cluster.exec(agent, 'hookbus', 'promote', 'policy');

    const oldProcesses = await start(old, UP);
    const token = readEnvFile(join(secrets, 'nats.env')).NATS_TOKEN;
    const bus = await connectBus({ servers: cluster.addressOf('nats-0.nats', 4222), token });
    onTestFinished(() => bus.close());
    expect(await act(bus)).toBe('image 1');

    const nextProcesses = await start(next, UP);
    expect(await act(bus)).toBe('image 2');
    await Promise.all([expectReadiness(next, 200), expectReadiness(old, 503)]);
    await expectCleanStop(oldProcesses);

    // The new release turns out to crash. Undoing the deployment starts the old pods again, which is not enough.
    await Promise.all(nextProcesses.map(({ stop }) => stop()));
    await start(old, /"standing by"/);
    await expectReadiness(old, 503);
    await expect(act(bus)).rejects.toThrow('hookbus promote');
    expect(await promote()).toMatchObject({ code: 0 });
    expect(await act(bus)).toBe('image 1');
    await expectReadiness(old, 200);

    await start(looser, /"standing by"/);
    await Promise.all([expectReadiness(looser, 503), expectReadiness(old, 200)]);
    expect(await act(bus)).toBe('image 1');
    expect(await promote()).toMatchObject({ code: 0 });
    expect(await act(bus)).toBe('image 3');
    await Promise.all([expectReadiness(looser, 200), expectReadiness(old, 503)]);
  });
});
