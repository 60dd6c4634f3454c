import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { hostContainers, PATIENTLY, readEnvFile } from './containers.js';

/** The objects of some Kubernetes manifests. */
export function readManifests(text) {
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  const all = (kind) => objects.filter((object) => object.kind === kind);
  const named = (kind, name) => all(kind).find(({ metadata }) => metadata.name === name);
  return {
    all,
    named,
    natsPods() {
      const { metadata, spec } = named('StatefulSet', 'nats');
      const names = Array.from({ length: spec.replicas }, (_, index) => `${metadata.name}-${index}`);
      return names.map((name) => ({ name, host: `${name}.${spec.serviceName}`, named, ...spec.template }));
    },
    podOf: (deployment, name = deployment) => ({
      name,
      host: name,
      named,
      ...named('Deployment', deployment).spec.template,
    }),
  };
}

/** Stands in for a cluster's nodes: it runs pods as processes, and their probes. `secrets` is from make-secrets.sh. */
export async function hostPods(pods, { image, directory, secrets }) {
  const hosts = pods.map(({ host }) => host);
  const engine = await hostContainers(hosts, { image, directory });
  const secretVariables = { nats: readEnvFile(join(secrets, 'nats.env')) };

  function environmentOf({ name, metadata, spec, named }) {
    const [{ env: own, envFrom = [] }] = spec.containers;
    const fields = { 'metadata.name': name, "metadata.labels['service']": metadata.labels.service };
    const env = {};
    for (const { configMapRef, secretRef } of envFrom) {
      Object.assign(env, secretRef ? secretVariables[secretRef.name] : named('ConfigMap', configMapRef.name).data);
    }
    for (const { name, value, valueFrom: { fieldRef, secretKeyRef } = {} } of own) {
      if (secretKeyRef) env[name] = secretVariables[secretKeyRef.name][secretKeyRef.key];
      else env[name] = fieldRef ? fields[fieldRef.fieldPath] : expand(value, env);
    }
    return env;
  }

  /** `files` maps paths of the image to others, for an image with other code. */
  function start(pod, files = {}) {
    const [{ command = image.entrypoint, args, volumeMounts }] = pod.spec.containers;
    const mounts = { ...files };
    const configs = [];
    for (const { name, mountPath } of volumeMounts) {
      const { secret, configMap } = pod.spec.volumes.find((volume) => volume.name === name) ?? {};
      mounts[mountPath] = secret ? secrets : engine.volume();
      for (const [file, text] of Object.entries(configMap ? pod.named('ConfigMap', configMap.name).data : {})) {
        configs.push([join(mounts[mountPath], file), text]);
      }
    }
    for (const [path, text] of configs) writeFileSync(path, engine.localize(pod.host, text, mounts));
    const env = environmentOf(pod);
    const argv = [...command, ...args].map((arg) => expand(arg, env));
    return engine.start(pod.host, argv, { env, mounts });
  }

  /** As Kubernetes does, it restarts a pod that exits, which one may while a new cluster elects its leaders. */
  async function startUntil(pattern, pod, files = {}, restarts = 3) {
    const started = start(pod, files);
    return started.waitFor(pattern).then(
      () => started,
      (error) => (restarts > 0 ? startUntil(pattern, pod, files, restarts - 1) : Promise.reject(error)),
    );
  }

  /** Waits until the pod is started and live, and its readiness probe gets this status. */
  async function expectProbes({ host, spec }, readiness = 200) {
    const [{ ports, startupProbe, readinessProbe, livenessProbe }] = spec.containers;
    for (const probe of [startupProbe, livenessProbe, readinessProbe]) {
      const { port, path } = probe.httpGet;
      const { containerPort } = ports.find(({ name }) => name === port);
      const status = probe === readinessProbe ? readiness : 200;
      await expect.poll(() => engine.probe(host, containerPort, path), PATIENTLY).toBe(status);
    }
  }

  /** Like "kubectl exec". */
  const exec = (pod, ...argv) => engine.start(pod.host, argv, { env: environmentOf(pod) }).exited;

  return { start, startUntil, expectProbes, exec, addressOf: engine.addressOf };
}

function expand(text, env) {
  return text.replace(/\$\((\w+)\)/g, (_, variable) => env[variable]);
}
