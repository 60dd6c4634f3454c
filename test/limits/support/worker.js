// A worker for tests to run under a small heap.
import { BeforeModelCallEvent } from 'hookbus';
import { serveHooks } from 'hookbus/bus';

const count = (event) => (event.systemPrompt = `${event.messages.length} message`);
await serveHooks(
  { name: 'policy', registerHooks: (registry) => registry.addCallback(BeforeModelCallEvent, count, { name: 'count' }) },
  JSON.parse(process.argv[2]),
);
console.log('ready');
