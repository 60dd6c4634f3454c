import { Link } from 'wouter';
import { addressOf } from '../base/address.js';
import { counted } from '../base/format.js';
import { Badge } from '../parts/badge.js';
import { Text } from '../parts/text.js';
import { releaseName, runningReplicas, type Service, standingBy } from './model.js';

export function ServiceList({ services }: { services: readonly Service[] }) {
  return (
    <section className="card services" aria-label="Services">
      <h2>Services</h2>
      <ul>
        {services.map((service) => (
          <li key={`${service.name} ${service.candidate}`}>
            <ServiceLine service={service} />
          </li>
        ))}
      </ul>
    </section>
  );
}

function ServiceLine({ service }: { service: Service }) {
  const { name, candidate, releases, inForce } = service;
  const replicas = runningReplicas(service);
  const current = releases.find(({ current }) => current);
  return (
    <Link href={addressOf('/chains', { service: name })}>
      <span className="row spread">
        <strong>{name}</strong>
        <Badge tone={replicas > 0 ? 'good' : 'bad'}>{replicas > 0 ? counted(replicas, 'replica') : 'no replica'}</Badge>
      </span>
      <span className="row muted small">
        <Text>{current ? `release ${releaseName(current)}` : 'no current release'}</Text>
        {candidate && <Badge tone="info">candidate</Badge>}
        {!candidate && standingBy(service).length > 0 && <Badge tone="info">a release stands by</Badge>}
        {inForce.map(({ hook, mode }) => (
          <Badge key={hook ?? ''} tone="warn">
            {hook} {mode}
          </Badge>
        ))}
      </span>
    </Link>
  );
}
