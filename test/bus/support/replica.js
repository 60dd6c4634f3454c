// A worker in a process of its own, for tests to kill and freeze. The caller's attributes tell it how to behave.
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { BeforeInvocationEvent, BeforeModelCallEvent, BeforeToolCallEvent } from 'hookbus';
import { serveHooks } from 'hookbus/bus';

// Not buffered, so that it is out before the process stops.
const say = (line) => writeSync(1, `${line}\n`);

async function judge(event) {
  const { label, signal, crash, blockMs, holdUntil } = event.context.attributes;
  say(`judging ${label} ${event.id}`);
  if (signal && event.invocationState.first === process.pid) process.kill(process.pid, signal);
  if (crash) process.kill(process.pid, 'SIGKILL');
  if (blockMs) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, blockMs);
  if (holdUntil) await once(process, holdUntil);
  event.cancel = `judged by ${process.pid}`;
}

process.setMaxListeners(0);
const worker = await serveHooks(
  {
    name: 'policy',
    timeoutMs: 20_000,
    registerHooks(registry) {
      const agents = ['agent', 'hasty'];
      registry.addCallback(BeforeInvocationEvent, (event) => (event.invocationState.first = process.pid), { agents });
      registry.addCallback(
        BeforeModelCallEvent,
        (event) => {
          event.systemPrompt = event.messages.map(({ role }) => role).join();
        },
        { agents },
      );
      for (const name of ['a', 'b', 'c']) registry.addGuard(BeforeToolCallEvent, judge, { name, agents: ['thorough'] });
      const optional = { onFailure: 'continue' };
      registry.addGuard(BeforeToolCallEvent, judge, {
        ...optional,
        name: 'relaxed',
        agents: ['relaxed'],
        timeoutMs: 2000,
      });
      registry.addGuard(BeforeToolCallEvent, judge, { ...optional, name: 'patient', agents: ['patient'] });
      registry.addGuard(BeforeToolCallEvent, judge, { name: 'judge', agents: ['agent'] });
      registry.addGuard(BeforeToolCallEvent, judge, { name: 'hasty', agents: ['hasty'], timeoutMs: 300 });
    },
  },
  JSON.parse(process.argv[2]),
);
process.once('SIGTERM', () => {
  void worker.close();
  say('draining');
});
say('ready');
