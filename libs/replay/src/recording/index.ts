/** `hookbus/internal/recording`: saves events from the bus to a file. */

export { Recorder } from './recorder.js';
export { RecordingFile } from './recording-file.js';
export { serveRecorder } from './serve-recorder.js';
