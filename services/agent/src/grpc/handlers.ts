import type { ServerUnaryCall, ServerWritableStream, sendUnaryData } from '@grpc/grpc-js';
import type { AgentServiceServer } from 'hookbus/proto/agent';
import type { Caller, Calls, Reply } from '../calls/calls.js';
import { hungUp, Refusal } from '../calls/failures.js';
import type { Api } from '../methods/api.js';
import { identityOf, methodOf } from './identity.js';
import { checkValueCount } from './request-limits.js';
import { fromWireInvoke, fromWireResume } from './requests.js';
import { toWireEvent, toWirePart } from './responses.js';
import { toStatus } from './status.js';

type GrpcCall = ServerUnaryCall<object, unknown> | ServerWritableStream<object, unknown>;

export function handlers(api: Api, calls: Calls): AgentServiceServer {
  function handle<T>(call: GrpcCall, reply: Reply<T>, work: (caller: Caller<T>) => Promise<void>): void {
    const onHangUp = (listener: (reason: Refusal) => void) => {
      const cancelled = () => listener(whyCancelled(call));
      call.on('cancelled', cancelled);
      return () => void call.off('cancelled', cancelled);
    };
    const { metadata } = call;
    const method = methodOf(call.getPath());
    calls.handle(
      { transport: 'grpc', method, identity: identityOf(metadata), headers: metadata.getMap(), reply, onHangUp },
      (caller) => {
        checkValueCount(call.request);
        return work(caller);
      },
    );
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

function streamed<T, Wire>(call: ServerWritableStream<unknown, Wire>, toWire: (message: T) => Wire): Reply<T> {
  return {
    write: (message, taken) => call.write(toWire(message), taken),
    end: () => call.end(),
    fail: (failure) => call.emit('error', toStatus(failure)),
  };
}

/** A method that sends nothing answers with an empty message. */
function unary<T>(reply: sendUnaryData<T>): Reply<T> {
  let response = {} as T;
  return {
    write(message, taken) {
      response = message;
      taken();
    },
    end: () => reply(null, response),
    fail: (failure) => reply(toStatus(failure)),
  };
}

function whyCancelled(call: GrpcCall): Refusal {
  return Number(call.getDeadline()) <= Date.now() ? new Refusal('deadline', "The call's deadline passed.") : hungUp();
}
