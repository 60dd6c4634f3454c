import type { ServerUnaryCall, ServerWritableStream } from '@grpc/grpc-js';
import type { Caller, Calls, Reply } from 'hookbus/internal/serving';
import { grpcCall, streamed, unary } from 'hookbus/internal/serving/grpc';
import type { AgentServiceServer } from 'hookbus/proto/agent';
import type { Api } from '../methods/api.js';
import { checkValueCount } from './request-limits.js';
import { fromWireInvoke, fromWireResume } from './requests.js';
import { toWireEvent, toWirePart } from './responses.js';

type GrpcCall = ServerUnaryCall<object, unknown> | ServerWritableStream<object, unknown>;

export function handlers(api: Api, calls: Calls): AgentServiceServer {
  function handle<T>(call: GrpcCall, reply: Reply<T>, work: (caller: Caller<T>) => Promise<void>): void {
    calls.handle(grpcCall(call, reply), (caller) => {
      checkValueCount(call.request);
      return work(caller);
    });
  }

  return {
    invoke: (call) =>
      handle(call, streamed(call, toWireEvent), (caller) => api.invoke(fromWireInvoke(call.request), caller)),
    resume: (call) =>
      handle(call, streamed(call, toWireEvent), (caller) => api.resume(fromWireResume(call.request), caller)),
    getSession: (call) => handle(call, streamed(call, toWirePart), (caller) => api.getSession(call.request, caller)),
    listSessions: (call, reply) => handle(call, unary(reply), (caller) => api.listSessions(call.request, caller)),
    deleteSession: (call, reply) =>
      handle<never>(call, unary(reply), (caller) => api.deleteSession(call.request, caller)),
  };
}
