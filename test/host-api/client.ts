import { type ClientDuplexStream, Metadata } from '@grpc/grpc-js';
import { HookError } from 'hookbus';
import { AgentError } from 'hookbus/host';
import { type HostServiceClient, type StepError, StepsRequest, type StepsResponse } from 'hookbus/proto/host';

const EMPTY = {
  begin: {
    agent: '',
    sessionId: '',
    invocationId: '',
    identity: '',
    attributes: '',
    invocationState: '',
    input: [],
    answers: '',
    pause: '',
    state: '',
    bookmark: '',
    streams: false,
    takesFollowUps: false,
    readOnly: {},
    modelId: '',
  },
  model: { modelId: '', toolSpecs: '' },
  settleModel: { defer: false },
  addMessage: { stopReason: '' },
  tools: { names: [], parsing: [], finished: [], skip: false },
  endTools: { results: '' },
};

export const one = (name: string, value: unknown) => ({ $case: name, value });

/** One `Steps` stream, with a promise for each answer. */
export class StepsStream {
  readonly call: ClientDuplexStream<StepsRequest, StepsResponse>;
  sentBytes = 0;
  onResponse: (response: StepsResponse) => void = () => {};
  readonly #waiting = new Map<number, { resolve(response: StepsResponse): void; reject(error: unknown): void }>();
  #lastId = 0;

  constructor(client: HostServiceClient, headers: Record<string, string> = {}) {
    this.call = client.steps(Metadata.fromHttp2Headers(headers));
    this.call.on('data', (response: StepsResponse) => {
      this.onResponse(response);
      this.#waiting.get(response.id)?.resolve(response);
    });
    this.call.on('error', (error) => this.#waiting.forEach((waiting) => waiting.reject(error)));
  }

  tell(step: string, fields: object = {}, more: object = {}): void {
    const request = { id: 0, step: one(step, { ...EMPTY[step], ...fields }), ...more } as StepsRequest;
    this.sentBytes += StepsRequest.encode(request).finish().length;
    if (this.call.writable) this.call.write(request);
  }

  ask(step: string, fields: object = {}, history?: object): Promise<any> {
    const id = ++this.#lastId;
    this.tell(step, fields, { id, history });
    return new Promise((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
  }
}

export function toStepError(error): StepError {
  const { name = 'Error', code = '', message = String(error) } = error;
  return { name, code: typeof code === 'string' ? code : '', message, service: '', hook: '', event: '' };
}

/** The table asks for errors by their class. */
export function toError({ name, code, message, service, hook, event }: StepError): Error {
  const error = Object.assign(
    new Error(message),
    { name, code },
    service && { service },
    hook && { hook },
    event && { event },
  );
  return Object.setPrototypeOf(error, ({ HookError, AgentError }[name] ?? Error).prototype);
}
