import { Agent, tool } from 'hookbus/agent';
import { Recorder, RecordingFile } from 'hookbus/internal/recording';
import { ScriptedModel } from 'hookbus/models';
import { prose } from './prose.js';
import { EVENTS_PER_TURN } from './script.js';

/** Records turns of one tool call each, as `hookbus record` would. Gives the number of events. */
export async function recordTurns(path: string, turns: number, messageBytes: number): Promise<number> {
  const recorder = new Recorder(await RecordingFile.open(path), { limit: turns * EVENTS_PER_TURN });
  for (let turn = 0; turn < turns; turn++) {
    const text = (part: number) => prose(4 * turn + part, messageBytes);
    const runSql = tool({
      name: 'run_sql',
      description: 'Runs SQL.',
      inputSchema: { type: 'object' },
      run: () => text(0),
    });
    const model = new ScriptedModel([{ toolUses: [{ name: 'run_sql', input: { sql: prose(turn, 400) } }] }, text(1)]);
    const agent = new Agent({ model, tools: [runSql], hooks: [recorder] });
    await agent.invoke(text(2), { attributes: { user: 'u1' } });
  }
  await recorder.full;
  return recorder.recorded;
}
