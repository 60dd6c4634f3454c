/** `hookbus/internal/serving/http`: a secured HTTP port. */

export { receiveJsonText } from './body.js';
export { httpCall, identify } from './http-call.js';
export { sendFailure, sendJson, toErrorBody, toJson } from './json.js';
export { serveHttp } from './serve-http.js';
