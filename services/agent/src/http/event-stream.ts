import type { ServerResponse } from 'node:http';
import { type Reply, STALL_MS } from 'hookbus/internal/serving';
import { sendFailure, toErrorBody, toJson } from 'hookbus/internal/serving/http';
import type { RunEvent } from '../methods/api.js';

/** Proxies commonly cut a response that has been silent for a minute. */
export const HEARTBEAT_MS = 15_000;

const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  // nginx would otherwise hold the events back until its buffer is full.
  'x-accel-buffering': 'no',
};

/**
 * A run as server-sent events. The response begins only with the event after `started`, or with the first heartbeat.
 * So a run that fails before it has anything to show, as in a busy conversation, gets a real status.
 */
export function eventStream(response: ServerResponse): Reply<RunEvent> {
  let started: Extract<RunEvent, { type: 'started' }> | undefined;
  let heartbeat: NodeJS.Timeout | undefined;

  function send(text: string, taken?: () => void): void {
    if (!response.headersSent && started) response.writeHead(200, HEADERS).write(toEventText(started));
    response.write(text, taken);
  }

  function beat(): void {
    if (!response.writableNeedDrain) send(': waiting\n\n');
  }

  return {
    write(event, taken) {
      if (event.type !== 'started') return send(toEventText(event), taken);
      started = event;
      heartbeat = setInterval(beat, HEARTBEAT_MS);
      taken();
    },
    end() {
      clearInterval(heartbeat);
      response.end();
    },
    fail(failure) {
      clearInterval(heartbeat);
      if (!response.headersSent) return sendFailure(response, failure, started?.stored ? started.sessionId : undefined);
      // A reader that never takes the rest loses its connection.
      response.setTimeout(STALL_MS).end(toEventText({ type: 'error', error: toErrorBody(failure) }));
    },
  };
}

function toEventText(event: RunEvent | { type: 'error'; error: object }): string {
  return `event: ${event.type}\ndata: ${toJson(event)}\n\n`;
}
