import type { Message } from 'hookbus';
import { ScriptedModel } from 'hookbus/models';
import { describe, test } from 'vitest';
import type { Host, Scene, Settings } from './behaviour.js';
import { Journal } from './journal.js';
import { TABLE } from './table/index.js';
import { toolsFor, toolsWith } from './tools.js';

/** Declares a test for each behaviour on this host. */
export function runTable(host: Host): void {
  describe.for(Object.keys(TABLE))('%s', (topic) => {
    for (const behaviour of TABLE[topic].filter(({ remoteOnly }) => host.remote || !remoteOnly)) {
      const shortfall = host.unmet?.[behaviour.name];
      const title = shortfall ? `not met, as ${shortfall.reason}: ${behaviour.name}` : behaviour.name;
      test(`${title}`, async ({ expect, onTestFinished }) => {
        const journal = new Journal();
        const installation = await host.install(behaviour, journal);
        onTestFinished(() => installation.close?.());

        const ran: Scene['ran'] = [];
        const model = new ScriptedModel(behaviour.script, { contextWindow: behaviour.contextWindow });
        const newAgent = (settings?: Settings) =>
          installation.newAgent({
            name: 'analyst',
            systemPrompt: 'Be brief',
            model,
            tools: [...toolsFor(journal, ran), ...toolsWith(behaviour.schemas ?? {}, ran)],
            hooks: behaviour.local?.(journal),
            ...behaviour.options,
            ...settings,
          });
        const agent = newAgent();
        const { seen, note, until } = journal;
        const stopWorkers = async () => installation.stopWorkers?.();
        await (shortfall ?? behaviour).check({ agent, newAgent, model, ran, seen, note, until, expect, stopWorkers });

        // Whatever the hooks did, no model was sent a call without its result, or the reverse.
        for (const { messages } of model.requests) {
          expect([...messages.map(resultIds), []]).toEqual([[], ...messages.map(callIds)]);
        }
      });
    }
  });
}

const callIds = ({ content }: Message) => content.flatMap((block) => block.toolUse?.toolUseId ?? []);
const resultIds = ({ content }: Message) => content.flatMap((block) => block.toolResult?.toolUseId ?? []);
