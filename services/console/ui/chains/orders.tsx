import { call } from '../base/api.js';
import { formatTime } from '../base/format.js';
import { useRight } from '../base/status.js';
import { Badge } from '../parts/badge.js';
import { useConfirm } from '../parts/confirm.js';
import { Text } from '../parts/text.js';
import type { Service } from './model.js';

const BLOCKS = 'Agents that require the service are blocked if it enforces nothing else.';

const ORDERS = [
  { mode: 'enabled', verb: 'Enable', tone: 'accent', effect: 'It runs as its code declares.' },
  {
    mode: 'shadowed',
    verb: 'Shadow',
    tone: 'warn',
    effect: `It runs and is recorded, but refuses and changes nothing. ${BLOCKS}`,
  },
  { mode: 'disabled', verb: 'Disable', tone: 'bad', effect: `It is not called, so it protects nothing. ${BLOCKS}` },
] as const;

/** The order that holds for a service, or for one of its hooks, and the buttons that give another. */
export function Orders({ service: { name: service, inForce }, hook }: { service: Service; hook?: string }) {
  const confirm = useConfirm();
  const mayOperate = useRight('operate');
  const target = hook === undefined ? service : `${service}/${hook}`;
  const own = inForce.find((order) => order.hook === hook);
  const current = (own ?? inForce.find((order) => order.hook === undefined))?.mode ?? 'enabled';
  // An order for the whole service also lifts those for its hooks.
  const isMixed = hook === undefined && inForce.some((order) => order.hook !== undefined);
  const offered = mayOperate ? ORDERS.filter(({ mode }) => isMixed || mode !== current) : [];
  if (!own && !mayOperate) return null;

  return (
    <div className="stack tight">
      {own && (
        <p className="small">
          <Badge tone="warn">{own.mode}</Badge> by <Text>{own.by}</Text>, {formatTime(own.at)}
        </p>
      )}
      <div className="row">
        {offered.map(({ mode, verb, tone, effect }) => (
          <button
            key={mode}
            type="button"
            aria-label={`${verb} ${hook === undefined ? `all of ${service}` : target}`}
            onClick={() =>
              confirm({
                question: `${verb} ${target}?`,
                effect: <p>{effect} This holds for every agent, from its next invocation on.</p>,
                verb,
                tone,
                run: () => call('order', { mode, service, hook }).then(() => `${target} is ${mode}.`),
              })
            }
          >
            {verb}
            {hook === undefined && ' all'}
          </button>
        ))}
      </div>
    </div>
  );
}
