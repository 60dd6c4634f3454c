// An observer in a process of its own, which takes an event and never finishes with it.
import { MessageAddedEvent } from 'hookbus';
import { serveHooks } from 'hookbus/bus';

const hang = ({ id }) => new Promise(() => console.log(`took ${id}`));
await serveHooks(
  {
    name: 'audit',
    registerHooks: (registry) => registry.addObserver(MessageAddedEvent, hang, { name: 'log', timeoutMs: 60_000 }),
  },
  JSON.parse(process.argv[2]),
);
console.log('ready');
