import type { ReactNode } from 'react';
import { HookCard } from './hook-card.js';
import type { Hook, Listing } from './model.js';

/** The events from top to bottom as a run fires them, each with its hooks from left to right. */
export function Lifecycle({ listing, selected }: { listing: Listing; selected: string | undefined }) {
  const event = (name: Hook['event']) => {
    const hooks = listing.events.find(({ event }) => event === name)?.hooks ?? [];
    return (
      <div className="event" data-hooked={hooks.length > 0 || undefined}>
        <h2 className="event-name">{name}</h2>
        {hooks.length > 0 && (
          <ol className="hooks" aria-label={name}>
            {hooks.map((hook) => (
              <li key={`${hook.service} ${hook.name} ${hook.candidate}`} className={hook.kind}>
                <HookCard hook={hook} isSelected={hook.service === selected} />
              </li>
            ))}
          </ol>
        )}
      </div>
    );
  };
  return (
    <div className="card padded lifecycle">
      {event('BeforeInvocation')}
      {event('MessageAdded')}
      <Loop name="until the model has answered">
        {event('BeforeModelCall')}
        <Work>The model runs</Work>
        {event('ModelText')}
        {event('AfterModelCall')}
        {event('BeforeTools')}
        <Loop name="for each tool call">
          {event('BeforeToolCall')}
          <Work>The tool runs</Work>
          {event('AfterToolCall')}
        </Loop>
        {event('AfterTools')}
      </Loop>
      {event('AfterInvocation')}
    </div>
  );
}

function Loop({ name, children }: { name: string; children: ReactNode }) {
  return (
    <div className="loop">
      <span className="loop-name">{name}</span>
      {children}
    </div>
  );
}

function Work({ children }: { children: string }) {
  return (
    <p className="work">
      <span>{children}</span>
    </p>
  );
}
