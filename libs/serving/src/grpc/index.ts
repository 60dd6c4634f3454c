/** `hookbus/internal/serving/grpc`: a secured gRPC port. */

export { grpcCall, streamed, unary } from './grpc-call.js';
export { serveGrpc } from './serve-grpc.js';
