import type { Erasure, SessionSummary } from 'hookbus/bus';
import { plural, safeLine, table } from 'hookbus/internal/terminal';
import { formatAttributes, formatTime, word } from './format-runs.js';

export const OUT_OF_REACH = [
  'audit files, recordings, and whatever else your hooks and tools have stored',
  'traces and logs',
  "conversations in a store of your own, or in a running agent's own memory",
  "backups of NATS, and what its files still hold of events that passed through observers' queues",
  "what the model's provider keeps",
];

export function formatConversations(sessions: readonly SessionSummary[]): string[] {
  const rows = sessions.map(({ updatedAt, agent, sessionId, messageCount, paused, attributes }) =>
    [
      formatTime(updatedAt.getTime()),
      agent,
      word(sessionId),
      `${messageCount}${paused ? ' (paused)' : ''}`,
      formatAttributes(attributes),
    ].map(safeLine),
  );
  return table([['UPDATED', 'AGENT', 'SESSION', 'MESSAGES', 'ATTRIBUTES'], ...rows]);
}

export function formatErasure({ conversations, runs, shared, unreadable, unlabelled, queues }: Erasure): string[] {
  const listed = (sessions: readonly SessionSummary[]) =>
    sessions.length > 0 ? formatConversations(sessions).map((line) => `  ${line}`) : [];
  const unreached = [
    unlabelled > 0 && `${plural(unlabelled, 'conversation')} without these attributes, which may be anyone's`,
    unreadable > 0 && `${plural(unreadable, 'conversation')} that can't be read`,
    ...queues.map(
      ({ service, observer, events }) => `${plural(events, 'event')} in the queue of ${service}/${observer}`,
    ),
    ...OUT_OF_REACH,
  ];
  return [
    `To delete: ${plural(conversations.length, 'conversation')}, and ${plural(runs, 'run')} in the history.`,
    ...listed(conversations),
    ...(shared.length > 0
      ? ['', "These stay, as they are someone else's too, though this customer has had a run in them:"]
      : []),
    ...listed(shared),
    '',
    "This command can't reach:",
    ...unreached.filter(Boolean).map((what) => safeLine(`  - ${what}`)),
  ];
}
