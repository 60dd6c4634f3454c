import { Command, Option } from 'commander';
import { hardware, render, type Section } from './report.js';
import { Rig } from './rig.js';
import { fiveGuards, replicas, tracing, unmatchedHooks } from './scenarios/features.js';
import { idleWorker, longRun, tenTimes } from './scenarios/growth.js';
import { hundredMessages, manyAtOnce, redaction, thousandMessages, toolCall, wholeRun } from './scenarios/rivals.js';

// The figures are for services that have been up a while. Node needs thousands of events to warm up, and the
// first two scenarios give every way those.
const SCENARIOS = {
  longRun,
  manyAtOnce,
  toolCall,
  unmatchedHooks,
  tracing,
  thousandMessages,
  redaction,
  wholeRun,
  hundredMessages,
  fiveGuards,
  replicas,
  tenTimes,
  idleWorker,
};

const { json, only } = new Command('npm run bench --')
  .option('--json', 'print the results as JSON')
  .addOption(new Option('--only <scenarios...>', 'run only these').choices(Object.keys(SCENARIOS)))
  .parse()
  .opts<{ json?: boolean; only?: string[] }>();

// Whatever the shell exports, only the tracing scenario traces.
for (const name of Object.keys(process.env)) if (name.startsWith('OTEL_')) delete process.env[name];

const rig = await Rig.start();
const sections: Section[] = [];
try {
  if (!json) console.log(`${hardware()}\n`);
  for (const [name, scenario] of Object.entries(SCENARIOS)) {
    if (only && !only.includes(name)) continue;
    const section = await scenario(rig);
    await rig.reset();
    sections.push(section);
    if (!json) console.log(render(section));
  }
} finally {
  await rig.stop();
}
if (json) console.log(JSON.stringify({ hardware: hardware(), sections }, undefined, 2));
