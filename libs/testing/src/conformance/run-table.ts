import { type Message, SetupError } from 'hookbus';
import { Agent, type InvokeOptions } from 'hookbus/agent';
import { checkSetup } from 'hookbus/internal/setup';
import { ScriptedModel } from 'hookbus/models';
import { z } from 'zod';
import type { Behaviour, Scene, Settings, Subject } from './behaviour.js';
import type { Expect } from './expect.js';
import type { Features, HostUnderTest } from './host-under-test.js';
import { Journal } from './journal.js';
import { needsModel } from './needs-model.js';
import { TABLE } from './table/index.js';
import { toolsFor, toolsWith } from './tools.js';

interface TestContext {
  readonly expect: unknown;
  readonly skip: (note: string) => unknown;
  readonly onTestFinished: (cleanUp: () => Promise<void>) => unknown;
}

/** vitest's `describe` and `test`. */
export interface TestFramework {
  readonly describe: (name: string, declare: () => void) => unknown;
  readonly test: (name: string, run: (context: TestContext) => Promise<void>) => unknown;
}

// A feature has to be stated, so that no row is skipped by an oversight. Without one of the optional ones, its use
// fails loudly, or is tested.
const featuresSchema = z.strictObject({
  streaming: z.boolean(),
  resuming: z.boolean(),
  aborting: z.boolean(),
  toolSchemas: z.boolean(),
  followUps: z.boolean().optional(),
  subAgents: z.boolean().optional(),
  model: z.boolean().optional(),
  approvers: z.boolean().optional(),
});

/** Declares a test for each row of the table of behaviours, on this host. */
export function testConformance({ describe, test }: TestFramework, host: HostUnderTest): void {
  checkSetup("The host's list of what it supports", featuresSchema, host.supports as unknown);
  const names = Object.values(TABLE).flatMap((rows) => rows.map(({ name }) => name));
  const unknown = Object.keys(host.unmet ?? {}).find((name) => !names.includes(name));
  if (unknown !== undefined) throw new SetupError(`No row is named "${unknown}". Correct it in unmet, or take it out.`);

  for (const [topic, rows] of Object.entries(TABLE)) {
    describe(topic, () => {
      for (const row of rows.filter(({ remoteOnly }) => host.deploy || !remoteOnly)) {
        const shortfall = host.unmet?.[row.name];
        const title = shortfall ? `not met, as ${shortfall.reason}: ${row.name}` : row.name;
        test(title, async ({ expect, skip, onTestFinished }) => {
          // A row may catch what its agent throws, so the first use of a missing feature ends the row from outside.
          const lacking = await new Promise<keyof Features | void>((resolve, reject) => {
            const checked = { ...row, check: (shortfall ?? row).check };
            runRow(host, checked, { expect, onTestFinished }, resolve).then(resolve, reject);
          });
          if (lacking) skip(`The host does not support ${lacking}.`);
        });
      }
    });
  }
}

async function runRow(
  host: HostUnderTest,
  row: Behaviour,
  context: Omit<TestContext, 'skip'>,
  onLacking: (feature: keyof Features) => void,
): Promise<void> {
  const supports = { model: true, approvers: true, ...host.supports };
  const need = (feature: keyof Features) => {
    if (supports[feature]) return;
    onLacking(feature);
    throw new Error(`The host does not support ${feature}.`);
  };
  if (!supports.model && needsModel(row)) need('model');
  if (row.schemas) need('toolSchemas');
  if (row.followsUp) need('followUps');
  if (row.helperScript) need('subAgents');
  const expect = context.expect as Expect;
  const journal = new Journal();
  const deployment = await host.deploy?.(row.name, journal);
  if (deployment) context.onTestFinished(() => deployment.close());
  const providers = deployment ? [] : row.providers(journal);

  const ran: Scene['ran'] = [];
  const model = new ScriptedModel(row.script, { contextWindow: row.contextWindow });
  const helperModel = new ScriptedModel(row.helperScript ?? []);
  const newAgent = (settings?: Settings) => {
    const tools = [...toolsFor(journal, ran), ...toolsWith(row.schemas ?? {}, ran)];
    if (row.helperScript) tools.push(new Agent({ name: 'helper', model: helperModel, tools: [...tools] }).asTool());
    const hooks = [...(row.local?.(journal) ?? []), ...providers];
    const options = { name: 'analyst', systemPrompt: 'Be brief', model, tools, hooks, bus: deployment?.bus };
    return watched(host.newAgent({ ...options, ...row.options, ...settings }) as Subject, need);
  };
  const { seen, note, until } = journal;
  const stopWorkers = async () => deployment?.stopWorkers();
  await row.check({ agent: newAgent(), newAgent, model, helperModel, ran, seen, note, until, expect, stopWorkers });

  // Whatever the hooks did, no model was sent a call without its result, or the reverse.
  for (const { messages } of [...model.requests, ...helperModel.requests]) {
    expect([...messages.map(resultIds), []]).toEqual([[], ...messages.map(callIds)]);
  }
}

/** The agent, with `need` told of each feature that a row uses. */
function watched(agent: Subject, need: (feature: keyof Features) => void): Subject {
  const needFor = (options: InvokeOptions | undefined, feature?: keyof Features) => {
    if (options?.signal) need('aborting');
    if (feature) need(feature);
  };
  return {
    get messages() {
      return agent.messages;
    },
    invoke(prompt, options) {
      needFor(options);
      return agent.invoke(prompt, options);
    },
    stream(prompt, options) {
      needFor(options, 'streaming');
      return agent.stream(prompt, options);
    },
    resume(answers, options) {
      needFor(options, 'resuming');
      if (options?.attributes ?? options?.identity) need('approvers');
      return agent.resume(answers, options);
    },
  };
}

const callIds = ({ content }: Message) => content.flatMap((block) => block.toolUse?.toolUseId ?? []);
const resultIds = ({ content }: Message) => content.flatMap((block) => block.toolResult?.toolUseId ?? []);
