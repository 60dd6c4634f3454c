import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import type { TransformOptions, TransformResult } from 'jiti';

/** By way of dist, so that it is also found when this file runs from source. */
const THREAD_FILE = new URL('../dist/compile-thread.js', import.meta.url);
const IDLE_MS = 250;
const TIMEOUT_MS = 60_000;

let thread: ReturnType<typeof startThread> | undefined;

/** Runs jiti's compiler in a thread that ends when idle. In this one, Babel would hold its memory for good. */
export function compileInThread(options: TransformOptions): TransformResult {
  thread ??= startThread();
  const { port, answered, idle } = thread;
  Atomics.store(answered, 0, 0);
  port.postMessage(options);
  // jiti takes only a synchronous compiler.
  Atomics.wait(answered, 0, 0, TIMEOUT_MS);
  idle.refresh();
  const code: unknown = receiveMessageOnPort(port)?.message;
  if (typeof code !== 'string') throw new Error(`the compiler gave no answer for ${options.filename}`);
  return { code };
}

function startThread() {
  const { port1: port, port2: theirs } = new MessageChannel();
  const answered = new Int32Array(new SharedArrayBuffer(4));
  const worker = new Worker(THREAD_FILE, { workerData: { port: theirs, answered }, transferList: [theirs] });
  worker.unref();
  const idle = setTimeout(() => {
    thread = undefined;
    void worker.terminate();
  }, IDLE_MS).unref();
  return { port, answered, idle };
}
