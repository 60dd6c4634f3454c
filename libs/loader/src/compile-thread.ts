import { type MessagePort, workerData } from 'node:worker_threads';
import { createJiti, type TransformOptions } from 'jiti';

/** The other end of `compileInThread`. */

const { port, answered } = workerData as { port: MessagePort; answered: Int32Array };
const { transform } = createJiti(import.meta.url, { fsCache: false }).options;

port.on('message', (options: TransformOptions) => {
  try {
    // A syntax error comes back as code that reports it.
    port.postMessage(transform?.(options).code);
  } finally {
    Atomics.store(answered, 0, 1);
    Atomics.notify(answered, 0);
  }
});
