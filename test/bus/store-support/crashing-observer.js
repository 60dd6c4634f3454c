// Two observers in a process that the message "poison" ends. Other messages take long enough to be in hand with it.
import { writeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { MessageAddedEvent, textOf } from 'hookbus';
import { serveHooks } from 'hookbus/bus';

const { ordered, slowMs, ...options } = JSON.parse(process.argv[2]);

const observer =
  (name) =>
  async ({ message }) => {
    const text = textOf(message);
    writeSync(1, `${name} took ${text}\n`);
    await delay(name === 'fragile' && text === 'poison' ? 50 : slowMs);
    if (name === 'fragile' && text === 'poison') process.kill(process.pid, 'SIGKILL');
    writeSync(1, `${name} handled ${text}\n`);
  };

await serveHooks(
  {
    name: 'audit',
    timeoutMs: 120_000,
    registerHooks(registry) {
      for (const name of ['fragile', 'sturdy'])
        registry.addObserver(MessageAddedEvent, observer(name), { name, ordered });
    },
  },
  options,
);
console.log('ready');
