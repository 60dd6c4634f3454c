import { startNats } from 'hookbus/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHookbus, startProcess } from '../support/processes.js';
import { findTool } from '../support/tools.js';

let nats;
let agent;
let address;
beforeAll(async () => {
  nats = await startNats();
  agent = startHookbus(['agent', 'test/service/fixtures/clerk.ts', '--port', '0'], { env: { NATS_URL: nats.url } });
  [, address] = await agent.waitFor(/"address":"(.+?)".*listening/);
});
afterAll(async () => {
  await agent?.stop();
  await nats.stop();
});

/** It is given no .proto file, so it knows the API only by reflection. */
async function grpcurl(method, request) {
  const args = ['-plaintext', '-d', JSON.stringify(request), address, method];
  const { stdout, stderr } = await startProcess(findTool('grpcurl'), args).exited;
  return { responses: JSON.parse(`[${stdout.replaceAll('}\n{', '},{')}]`), stderr };
}

test('grpcurl invokes the agent, and reads the conversation', async () => {
  const document = { name: 'a', format: 'pdf', data: 'AP8=' };
  const request = { prompt: 'call pay', content: [{ document }], session_id: 's', attributes: { user: 'ada' } };
  const { responses, stderr } = await grpcurl('hookbus.v1.AgentService/Invoke', request);

  expect(stderr).toBe('');
  expect(responses[0]).toEqual({ started: { sessionId: 's', agent: 'clerk', stored: true } });
  expect(responses).toContainEqual({ toolUse: expect.objectContaining({ name: 'pay', inputJson: '{"amount":5}' }) });
  expect(responses.at(-1).result).toMatchObject({ text: 'Result: paid', stopReason: 'end_turn' });

  const stored = await grpcurl('hookbus.v1.AgentService/GetSession', { sessionId: 's' });
  expect(stored.responses[1]).toEqual({ message: { role: 'user', content: [{ text: 'call pay' }, { document }] } });
});

test('grpcurl shows a status with its message', async () => {
  const { stderr } = await grpcurl('hookbus.v1.AgentService/Invoke', {});
  expect(stderr).toMatch(/InvalidArgument\s+Message: The prompt is empty/);
});

test('grpcurl checks health', async () => {
  const { responses } = await grpcurl('grpc.health.v1.Health/Check', { service: 'hookbus.v1.AgentService' });
  expect(responses).toEqual([{ status: 'SERVING' }]);
});

test('grpcurl takes a step on the host API', async ({ onTestFinished }) => {
  const host = startHookbus(['host', '--port', '0'], { env: { NATS_URL: nats.url } });
  onTestFinished(async () => void (await host.stop()));
  const [, hostAddress] = await host.waitFor(/"address":"(.+?)".*listening/);
  const steps = '{"id": 1, "begin": {"read_only": {"AfterTools.endTurn": "it has no turns"}}} {"id": 2, "end": {}}';
  const args = ['-plaintext', '-d', steps, hostAddress, 'hookbus.v1.HostService/Steps'];
  const { stdout, stderr } = await startProcess(findTool('grpcurl'), args).exited;

  expect(stderr).toBe('');
  expect(stdout).toMatch(/"id": 2,.*"ended"/s);
});
