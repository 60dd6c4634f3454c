import { equal } from 'node:assert/strict';
import { credentials } from '@grpc/grpc-js';
import { AgentServiceClient, type InvokeResponse } from 'hookbus/proto/agent';
import { Client } from 'undici';
import { compare, on } from '../../compare.js';
import type { Section } from '../../report.js';
import type { Rig } from '../../rig/rig.js';
import { prose } from '../../work/prose.js';

const INPUTS = [
  { input: '200 bytes, 50 pieces', bytes: 200, rounds: 200, warmUp: 200 },
  { input: '16 KB, 4,000 pieces', bytes: 16_000, rounds: 20, warmUp: 10 },
  { input: '4 MB, 4,000 pieces', bytes: 4e6, rounds: 5, warmUp: 1 },
];

export async function service(rig: Rig): Promise<Section> {
  const host = await rig.serviceHost();
  const { address, httpUrl } = await host.call('open', rig.newBus());
  const grpc = new AgentServiceClient(address, credentials.createInsecure(), { 'grpc.max_receive_message_length': -1 });
  const http = new Client(httpUrl);
  for (const client of [grpc, http]) rig.afterwards(() => client.close());

  async function overGrpc(prompt: string): Promise<string> {
    let text = '';
    for await (const { event } of grpc.invoke({
      prompt,
      content: [],
      sessionId: '',
      attributes: {},
    }) as AsyncIterable<InvokeResponse>) {
      if (event?.$case === 'text') text += event.value;
    }
    return text;
  }
  async function post(prompt: string, accept: string): Promise<string> {
    const headers = { 'content-type': 'application/json', accept };
    const { body } = await http.request({
      path: '/v1/invoke',
      method: 'POST',
      headers,
      body: JSON.stringify({ prompt }),
    });
    return body.text();
  }
  async function overEvents(prompt: string): Promise<string> {
    const events = (await post(prompt, 'text/event-stream')).matchAll(/^event: text\ndata: (.*)$/gm);
    return [...events].map(([, json = '']) => textIn(json)).join('');
  }

  const rows = [];
  for (const { input, bytes, ...rounds } of INPUTS) {
    const prompt = prose(1, bytes);
    const timings = await compare(rig, rounds, {
      'the library': async () => equal(await host.call('stream', prompt), prompt),
      gRPC: async () => equal(await overGrpc(prompt), prompt),
      'HTTP, as events': async () => equal(await overEvents(prompt), prompt),
      'HTTP, as one reply': async () => equal(textIn(await post(prompt, 'application/json')), prompt),
    });
    rows.push(...on(input, timings));
  }
  return { title: 'A stored turn that streams its prompt back, through the agent service', rows, targets: [] };
}

function textIn(json: string): string {
  return (JSON.parse(json) as { text: string }).text;
}
