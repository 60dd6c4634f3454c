import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startSpanCollector } from 'hookbus/testing';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ROOT, startProcess } from '../support/processes.js';
import { findTool } from '../support/tools.js';
import { hostContainers } from './deploy/containers.js';
import { buildImage, run } from './deploy/image.js';

const WORKERS = ['audit', 'limiter', 'policy', 'privacy', 'stopwatch'];
const UP = /"ready"|"listening"/;
const PATIENTLY = { timeout: 90_000, interval: 250 };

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
async function expectDemoToWork(address) {
  const as = (who) => ['--address', address, '--ca', `${secrets}/tls.crt`, '--token-file', `${secrets}/${who}.token`];
  const asked = await hookbus('run', 'I am 078-05-1120', '--session', 's1', '--json', ...as('customer'));
  expect(asked).toMatchObject({ code: 4, stderr: expect.stringContaining('Cannot divide by zero') });

  const answer = ['run', '--session', 's1', '--answer', `${JSON.parse(asked.stdout).interrupts[0].id}=yes`];
  expect((await hookbus(...answer, ...as('customer'))).stderr).toContain('Only an approver');
  expect(await hookbus(...answer, ...as('supervisor'))).toMatchObject({ code: 0, stdout: '' });
  expect((await hookbus('sessions', 'show', 's1', ...as('customer'))).stdout).toMatch(/\[SSN\][^]*Refunded \$25/);
}

async function expectCleanStop(processes) {
  const token = readFileSync(`${secrets}/customer.token`, 'utf8').trim();
  for (const { code, stderr } of await Promise.all(processes.map(({ stop }) => stop('SIGTERM')))) {
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.not.stringContaining(token) });
  }
}

test('the image runs the packed command, and not as root', async () => {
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
    const published = Object.values(services).flatMap(({ ports = [] }) => ports);
    expect(new Set(published.map((port) => port.host_ip))).toEqual(new Set(['127.0.0.1']));
    expect(services.jaeger.ports.map((port) => port.published)).toEqual(['16686', '4318']);
    for (const name of ['agent', ...WORKERS]) {
      expect(services[name].container_name).toBeUndefined();
      expect((services[name].ports ?? []).filter((port) => !port.published.includes('-'))).toEqual([]);
    }
  });

  test('its commands serve the demo, pass their health checks and export traces', async () => {
    const collector = await startSpanCollector();
    onTestFinished(collector.stop);
    const names = ['agent', ...WORKERS];
    const elsewhere = { 'jaeger:4318': new URL(collector.url).port };
    const engine = await hostContainers(['nats', ...names], { image, directory, elsewhere });
    const { services } = config;

    engine.start('nats', services.nats.command, { mounts: { [services.nats.volumes[0].target]: engine.volume() } });
    const { port, pathname } = new URL(services.nats.healthcheck.test.at(-1));
    await expect.poll(() => engine.probe('nats', port, pathname), PATIENTLY).toBe(200);

    const processes = names.map((name) => {
      const { command, environment: env, secrets: used = [] } = services[name];
      const mounts = Object.fromEntries(used.map(({ source, target }) => [target, config.secrets[source].file]));
      return engine.start(name, [...image.entrypoint, ...command], { env, mounts });
    });
    await Promise.all(processes.map((started) => started.waitFor(UP)));
    for (const name of names) {
      expect((await engine.start(name, services[name].healthcheck.test.slice(1)).exited).code).toBe(0);
    }

    await expectDemoToWork(engine.addressOf('agent', services.agent.ports[0].target));
    await expectCleanStop(processes);
    const traced = collector.spans.map(({ resource }) => resource['service.name']);
    expect(traced).toEqual(expect.arrayContaining(['support', 'policy', 'privacy']));
  });
});

describe('the Kubernetes manifests', () => {
  let objects;
  const all = (kind) => objects.filter((object) => object.kind === kind);
  beforeAll(async () => {
    const built = await run(clone, findTool('kustomize'), 'build', 'deploy/kubernetes');
    objects = parseAllDocuments(built).map((document) => document.toJS());
  });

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

  test('their commands serve the demo on a cluster of three, and pass their probes', async () => {
    const [nats] = all('StatefulSet');
    const nodes = Array.from({ length: nats.spec.replicas }, (_, index) => {
      const name = `${nats.metadata.name}-${index}`;
      return { name, host: `${name}.${nats.spec.serviceName}`, ...nats.spec.template };
    });
    const pods = all('Deployment').map(({ metadata: { name }, spec }) => ({ name, host: name, ...spec.template }));
    const hosts = [...nodes, ...pods].map(({ host }) => host);
    const engine = await hostContainers(hosts, { image, directory });

    function start({ name, host, metadata, spec }) {
      const [{ command = image.entrypoint, args, env: own, envFrom = [], volumeMounts }] = spec.containers;
      const fields = { 'metadata.name': name, "metadata.labels['service']": metadata.labels.service };
      const configured = ({ configMapRef }) => all('ConfigMap').find((map) => map.metadata.name === configMapRef.name);
      const env = Object.fromEntries([
        ...envFrom.flatMap((source) => Object.entries(configured(source).data)),
        ...own.map(({ name, value, valueFrom }) => [name, value ?? fields[valueFrom.fieldRef.fieldPath]]),
      ]);
      const mounts = volumeMounts.map(({ name, mountPath }) => [
        mountPath,
        name === 'secrets' ? secrets : engine.volume(),
      ]);
      const argv = [...command, ...args].map((arg) => arg.replace(/\$\((\w+)\)/g, (_, variable) => env[variable]));
      return engine.start(host, argv, { env, mounts: Object.fromEntries(mounts) });
    }

    /** As Kubernetes does, it restarts a pod that exits, which one may while a new cluster elects its leaders. */
    async function startUntilUp(pod, restarts = 3) {
      const started = start(pod);
      return started.waitFor(UP).then(
        () => started,
        (error) => (restarts > 0 ? startUntilUp(pod, restarts - 1) : Promise.reject(error)),
      );
    }

    async function passProbes({ host, spec }) {
      const [{ ports, startupProbe, readinessProbe, livenessProbe }] = spec.containers;
      for (const { httpGet } of [startupProbe, readinessProbe, livenessProbe]) {
        const { containerPort } = ports.find(({ name }) => name === httpGet.port);
        await expect.poll(() => engine.probe(host, containerPort, httpGet.path), PATIENTLY).toBe(200);
      }
    }

    nodes.forEach(start);
    await Promise.all(nodes.map(passProbes));
    const processes = await Promise.all(pods.map((pod) => startUntilUp(pod)));
    await Promise.all(pods.map(passProbes));

    await expectDemoToWork(engine.addressOf('agent', 50051));
    await expectCleanStop(processes);
  });
});
