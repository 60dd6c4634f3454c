import { Command, Option } from 'commander';
import { hardware, render, type Section, verdict } from './report.js';
import type { ProfileKind } from './rig/instruments.js';
import { Rig } from './rig/rig.js';
import { pseudonymizer } from './scenarios/pseudonymizer.js';
import { redactor } from './scenarios/redactor.js';
import { conversations, replicas } from './scenarios/scale.js';
import { manyAtOnce, toolCall } from './scenarios/small-events.js';
import { manyStreams, streams } from './scenarios/streams.js';
import { coldReplica, fiftyTurns, storedTurn, turn40, turn200, turn800, twoAgents } from './scenarios/turns.js';
import { aiSdk } from './scenarios/wide/ai-sdk.js';
import { commands } from './scenarios/wide/commands.js';
import { webConsole } from './scenarios/wide/console.js';
import { delegation } from './scenarios/wide/delegation.js';
import { guards } from './scenarios/wide/guards.js';
import { history } from './scenarios/wide/history.js';
import { bridge, fiveGuards, largeMessages, tenTimes, tracing, unmatchedHooks } from './scenarios/wide/hooks.js';
import { hostApi } from './scenarios/wide/host-api.js';
import { mcp } from './scenarios/wide/mcp.js';
import { mcpGateway } from './scenarios/wide/mcp-gateway.js';
import { observers } from './scenarios/wide/observers.js';
import { python } from './scenarios/wide/python.js';
import { service } from './scenarios/wide/service.js';
import { listing, replay } from './scenarios/wide/stored.js';
import { strands } from './scenarios/wide/strands.js';
import { strandsPython } from './scenarios/wide/strands-python.js';

/** Neighbours share their processes, which spares a warm-up. */
const MAIN = {
  turn40,
  turn200,
  turn800,
  coldReplica,
  twoAgents,
  fiftyTurns,
  toolCall,
  manyAtOnce,
  storedTurn,
  replicas,
  streams,
  manyStreams,
  redactor,
  pseudonymizer,
};

/** Each feature through each interface, on small and large inputs, and what takes minutes. */
const WIDE = {
  largeMessages,
  bridge,
  python,
  strands,
  aiSdk,
  mcp,
  mcpGateway,
  service,
  hostApi,
  strandsPython,
  guards,
  delegation,
  observers,
  replay,
  listing,
  history,
  commands,
  webConsole,
  tracing,
  fiveGuards,
  unmatchedHooks,
  tenTimes,
  conversations,
};

const SCENARIOS = { ...MAIN, ...WIDE };

const {
  json,
  wide,
  only = Object.keys(wide ? WIDE : MAIN),
  ...settings
} = new Command('npm run bench --')
  .option('--wide', 'time each feature and interface, and 100,000 conversations, in place of the main scenarios')
  .addOption(new Option('--only <scenarios...>', 'run only these').choices(Object.keys(SCENARIOS)))
  .option('--scale <factor>', 'multiply the rounds and warm-ups, as by 0.25 for a quick look', Number, 1)
  .addOption(new Option('--profile <kind>', 'profile each process while it is measured').choices(['cpu', 'heap']))
  .option('--profile-dir <dir>', 'where the profiles go', '.cache/profiles')
  .option('--json', 'print the results as JSON')
  .parse()
  .opts<{
    json?: boolean;
    wide?: boolean;
    only?: string[];
    scale: number;
    profile?: ProfileKind;
    profileDir: string;
  }>();

// The AWS client gets dummy credentials and a loopback endpoint, and must look no further.
process.env.AWS_EC2_METADATA_DISABLED = 'true';
// Whatever the shell exports, only the tracing scenario traces.
for (const name of Object.keys(process.env)) if (name.startsWith('OTEL_')) delete process.env[name];

const rig = await Rig.start(settings);
const sections: (Section & { name: string; seconds: number })[] = [];
if (!json) console.log(`${hardware()}\n`);
for (const [name, scenario] of Object.entries(SCENARIOS)) {
  if (!only.includes(name)) continue;
  const started = performance.now();
  const section = await rig.run(name, scenario);
  const seconds = Math.round((performance.now() - started) / 1000);
  sections.push({ name, seconds, ...section });
  if (!json) console.log(`[${name}, ${seconds} s] ${render(section)}`);
}
await rig.stop();

if (json) console.log(JSON.stringify({ hardware: hardware(), sections }, undefined, 2));
else if (sections.length > 1) {
  for (const { name, targets } of sections) {
    for (const target of targets) console.log(verdict({ ...target, what: `[${name}] ${target.what}` }));
  }
}
