// A stream hook in a process of its own. It dies on the piece that ends the secret, if it judged the reply's first piece.
import { writeSync } from 'node:fs';
import { ModelTextEvent } from 'hookbus';
import { serveHooks } from 'hookbus/bus';

const { kind, signal, ...options } = JSON.parse(process.argv[2]);
const begunHere = new Set();

function judge(event) {
  if (event.preceding === '') begunHere.add(event.stepId);
  if (event.text.includes('secret') && begunHere.has(event.stepId)) {
    // Not buffered, so that it is out before the process stops.
    writeSync(1, 'struck\n');
    process.kill(process.pid, signal);
  }
  if (kind === 'callback') event.text = event.text.replace('secret', '***');
  event.hold = /\w*$/.exec(event.text)[0].length;
}

const add = kind === 'callback' ? 'addCallback' : 'addGuard';
const registerHooks = (registry) => registry[add](ModelTextEvent, judge, { name: 'judge', split: 'any' });
await serveHooks({ name: 'privacy', timeoutMs: 20_000, registerHooks }, options);
writeSync(1, 'ready\n');
