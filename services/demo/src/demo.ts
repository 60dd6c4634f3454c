import { constants } from 'node:os';
import { stopSignal } from 'hookbus/internal/lifecycle';
import { Stack } from 'hookbus/internal/stack';
import { drawWaterfall } from 'hookbus/internal/waterfall';
import { modelFromSpec } from 'hookbus/models';
import { AuditLog } from './audit-log.js';
import { converse } from './converse.js';
import { describeAudit, describeConversation, describeUnwinding } from './report/findings.js';
import { LiveText, section, title, WIDTH } from './report/layout.js';
import { describeProcesses } from './report/processes.js';
import { example, forgetAgentVariables, WORKERS } from './setup.js';
import { startTracing } from './tracing.js';

/** Resolves with the exit code, once everything has stopped. */
export async function runDemo(prompt: string, model: string | undefined): Promise<number> {
  // A misspelt model is refused before anything starts.
  if (model !== undefined) modelFromSpec(model);
  forgetAgentVariables();
  const tracing = await startTracing();
  title(model);

  const audit = new AuditLog();
  const interrupted = stopSignal();
  const stack = new Stack({
    workers: WORKERS,
    agent: { file: example('agent'), port: 0, model },
    onOutput({ file, stream, line, entry }) {
      if (stream === 'stdout' && file === example('hooks/audit')) audit.add(line);
      else if (stream === 'stderr' && process.env.HOOKBUS_DEBUG && entry?.level !== 'info') console.error(line);
    },
  });

  async function run() {
    const started = await stack.started;
    section('Processes', describeProcesses(started));
    section('The reply, as it streams', []);
    const conversation = await tracing.inTrace(() =>
      converse(started.agent?.address as string, prompt, new LiveText()),
    );
    await audit.untilEnded(conversation.invocations);
    return conversation;
  }

  // Each process exports its last spans as it stops.
  const stop = () => stack.stop().then(tracing.finish);
  const outcome = await Promise.race([run(), interrupted]).finally(stop);
  if (typeof outcome === 'string') return 128 + constants.signals[outcome];

  section('What happened', describeConversation(prompt, outcome, audit.entries));
  section('After hooks unwind in reverse', describeUnwinding(tracing.spans));
  section('Audit log', describeAudit(audit.entries));
  section('Trace', [...drawWaterfall(tracing.spans, WIDTH), '', ...tracing.whereabouts()]);
  console.log('\nEverything has stopped. The agent and its hooks are in services/demo/src/example, for you to copy.');
  console.log('To watch them at work in a web page: npm start -- --console');
  return 0;
}
