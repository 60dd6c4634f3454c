import type { HookProvider } from 'hookbus';
import type { Behaviour } from '../behaviour.js';
import type { Probe } from '../journal.js';
import { answers } from './answers.js';
import { approvals } from './approvals.js';
import { builtIns } from './built-ins.js';
import { failures } from './failures.js';
import { followUps } from './follow-ups.js';
import { guards } from './guards.js';
import { history } from './history.js';
import { hookConveniences } from './hook-conveniences.js';
import { hostsAgree } from './hosts-agree.js';
import { matching } from './matching.js';
import { misuse } from './misuse.js';
import { modelText } from './model-text.js';
import { modelWrites } from './model-writes.js';
import { observers } from './observers.js';
import { order } from './order.js';
import { pairing } from './pairing.js';
import { shadows } from './shadows.js';
import { state } from './state.js';
import { streaming } from './streaming.js';
import { subAgentPauses } from './sub-agent-pauses.js';
import { subAgents } from './sub-agents.js';
import { toolInputs } from './tool-inputs.js';
import { toolWrites } from './tool-writes.js';
import { values } from './values.js';

/** What hooks can do, by topic. Every host runs all of it, or says what it does instead. */
export const TABLE: Record<string, Behaviour[]> = {
  'writes around the model': modelWrites,
  'writes around tools': toolWrites,
  order,
  matching,
  guards,
  failures,
  misuse,
  'shared state': state,
  history,
  'one After for each Before': pairing,
  streaming,
  'hooks on a live stream': modelText,
  'values and limits': values,
  observers,
  'shadow hooks': shadows,
  approvals,
  'callers, answers and expiry': answers,
  "tools' schemas": toolInputs,
  'follow-up prompts': followUps,
  'lists of events, durations and empty values': hookConveniences,
  'sub-agents': subAgents,
  "sub-agents' pauses": subAgentPauses,
  'built-in providers': builtIns,
  'cases that hosts must agree on': hostsAgree,
};

/** The hooks of a row, for a worker to serve. */
export function providersFor(name: string, probe: Probe): HookProvider[] {
  const found = Object.values(TABLE).flatMap((topic) => topic.filter((behaviour) => behaviour.name === name));
  if (found.length !== 1) throw new Error(`${found.length} behaviours are named "${name}".`);
  return found[0]!.providers(probe);
}
