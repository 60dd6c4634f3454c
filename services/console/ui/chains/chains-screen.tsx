import { useValues } from '../base/address.js';
import { useApi } from '../base/api.js';
import { Screen } from '../parts/screen.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import { Text } from '../parts/text.js';
import { Lifecycle } from './lifecycle.js';
import type { Listing } from './model.js';
import { ServiceList } from './service-list.js';
import { ServicePanel } from './service-panel.js';

export function ChainsScreen() {
  const [{ service }] = useValues();
  return (
    <Screen title="Chains" about="Each event of a run, with its hooks on the bus in the order in which they run.">
      <Loaded query={useApi('chains', {}, 2000)}>
        {(listing) =>
          listing.services.length === 0 ? (
            <Empty title="No hook service is on this bus">
              <p>Start a worker, and its hooks appear here. If one is running, check the console's namespace.</p>
              <pre>hookbus worker sql-policy.ts</pre>
            </Empty>
          ) : (
            <>
              <Warnings listing={listing} />
              <div className="chains">
                <Lifecycle listing={listing} selected={service} />
                {listing.services.some(({ name }) => name === service) ? (
                  <ServicePanel key={service} listing={listing} name={service as string} />
                ) : (
                  <ServiceList services={listing.services} />
                )}
              </div>
            </>
          )
        }
      </Loaded>
    </Screen>
  );
}

function Warnings({ listing: { services, ties } }: { listing: Listing }) {
  return (
    <>
      {services.map(
        ({ name, candidate, unreadable }) =>
          unreadable && (
            <Notice key={`${name} ${candidate}`} tone="bad">
              <strong>The entry of {name} can't be read.</strong> <Text>{unreadable}</Text>
            </Notice>
          ),
      )}
      {ties.map(({ event, priority, hooks }) => (
        <Notice key={`${event} ${priority}`} tone="warn">
          On {event}, only their names decide the order of {hooks.join(', ')}. Give them different priorities if it
          matters.
        </Notice>
      ))}
    </>
  );
}
