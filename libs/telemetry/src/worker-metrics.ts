import { type BatchObservableResult, metrics } from '@opentelemetry/api';

interface WorkerReadings {
  load(): Record<'running' | 'queued' | 'invocations' | 'refused' | 'cacheBytes' | 'evictions', number>;
  backlogs(): Promise<{ observer: string; events: number }[]>;
}

/** Reads a worker whenever metrics are collected, until the function that it returns is called. */
export function meterWorker(service: string, worker: WorkerReadings): () => void {
  const meter = metrics.getMeter('hookbus');
  const gauge = (name: string, description: string) => meter.createObservableGauge(name, { description });
  const counter = (name: string, description: string) => meter.createObservableCounter(name, { description });
  const load = {
    running: gauge('hookbus.worker.running', 'Hooks at work in this replica'),
    queued: gauge('hookbus.worker.queue.depth', 'Calls that wait for a turn in this replica'),
    invocations: gauge('hookbus.worker.invocations', 'Invocations that this replica has open'),
    refused: counter('hookbus.worker.overloads', 'Requests refused for lack of room'),
    cacheBytes: gauge('hookbus.worker.cache.bytes', 'About how much memory the cached conversations take up'),
    evictions: counter('hookbus.worker.cache.evictions', 'Conversations that the cache had no room to keep'),
  };
  const backlog = gauge('hookbus.observer.backlog', "Events in an observer's queue, for all replicas together");
  const observables = [...Object.values(load), backlog];

  async function observe(result: BatchObservableResult): Promise<void> {
    const attributes = { 'hookbus.service': service };
    for (const [name, value] of Object.entries(worker.load()))
      result.observe(load[name as keyof typeof load], value, attributes);
    // While NATS is away, the rest is still worth having.
    for (const { observer, events } of await worker.backlogs().catch(() => [])) {
      result.observe(backlog, events, { ...attributes, 'hookbus.hook': observer });
    }
  }

  meter.addBatchObservableCallback(observe, observables);
  return () => meter.removeBatchObservableCallback(observe, observables);
}
