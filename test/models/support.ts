import { tool, toolContent } from 'hookbus/agent';
import { BedrockModel, OpenAICompatibleModel } from 'hookbus/models';
import { startBedrockFake } from '../support/bedrock-fake.js';
import { startChatFake } from '../support/chat-fake.js';

/** It binds its reasoning to all that came before. */
export const CLAUDE = 'us.anthropic.claude-opus-5-5';

export const BEDROCK_MODELS = [
  CLAUDE,
  'us.amazon.nova-pro-v1:0',
  'us.amazon.nova-micro-v1:0',
  'meta.llama3-3-70b-instruct-v1:0',
  'us.deepseek.r1-v1:0',
];

export const CHAT_MODELS = ['gpt-5.6', 'deepseek-v4', 'gemini-3-pro', 'kimi-k2', 'mistral-large', 'qwen3-on-vllm'];

/** A model of that id, on the strict fake of its provider. */
export async function onFake(modelId: string, replies, onTestFinished, options = {}) {
  if (CHAT_MODELS.includes(modelId)) {
    const fake = await startChatFake(replies);
    onTestFinished(fake.stop);
    return { fake, model: new OpenAICompatibleModel({ modelId, baseURL: fake.baseURL, ...options }) };
  }
  const fake = await startBedrockFake(replies);
  onTestFinished(fake.stop);
  const clientConfig = { endpoint: fake.url, credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' } };
  return { fake, model: new BedrockModel({ modelId, clientConfig, ...options }) };
}

export const bytesOf = (text: string) => new Uint8Array(Buffer.from(text, 'latin1'));

/** The fakes can't read one that holds the word "corrupt". */
export const png = (body = 'pixels') => ({ image: { format: 'png', source: { bytes: bytesOf(`\x89PNG${body}`) } } });

const blocks = (content) => content.map((block) => (typeof block === 'string' ? { text: block } : block));
export const user = (...content) => ({ role: 'user', content: blocks(content) });
export const assistant = (...content) => ({ role: 'assistant', content: blocks(content) });

/** A tool named "look" that returns these blocks. */
export function look(...content) {
  const run = () => toolContent(...blocks(content));
  return tool({ name: 'look', description: 'Looks', inputSchema: { type: 'object' }, run });
}

export const LOOK = { toolUses: [{ name: 'look' }] };
