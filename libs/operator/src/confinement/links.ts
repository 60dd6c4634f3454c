import { catalogApiPrefix, catalogBucket, teamApiPrefix } from 'hookbus/internal/bus/connection';
import { candidateOf, Subjects } from 'hookbus/internal/bus/wire';

/** A way between two accounts: one exports `subject`, and the other knows it as `to`, or else by the same name. */
export interface Link {
  readonly kind: 'stream' | 'service';
  readonly subject: string;
  readonly to?: string;
}

/**
 * What the bus's account exports to a service's team. Whatever a team sends crosses as a NATS service, which replaces
 * the reply subject. Otherwise a team could have an agent or JetStream write its answer to any key or subject.
 */
export function linksToTeam(namespace: string, service: string): Link[] {
  const calls = [service, candidateOf(service)].flatMap((address): Link[] => {
    const subjects = new Subjects(namespace, address);
    return [
      // A stream carries interest across, so an agent still hears at once that no replica is subscribed.
      { kind: 'stream', subject: subjects.all },
      { kind: 'stream', subject: subjects.replica('*') },
      { kind: 'service', subject: subjects.replies('*.*') },
      { kind: 'service', subject: subjects.agent('*') },
    ];
  });
  const keys = [`service.${service}`, `service.${candidateOf(service)}`, `release.${service}`];
  return [...calls, ...keys.flatMap((key) => linksToCatalogKey(namespace, key))];
}

/** The means to write and read one key of the catalog. */
function linksToCatalogKey(namespace: string, key: string): Link[] {
  const bucket = catalogBucket(namespace);
  const put = `$KV.${bucket}.${key}`;
  // Unlike other reads, a direct get has its key in the subject.
  const get = `DIRECT.GET.KV_${bucket}.${put}`;
  return [
    { kind: 'service', subject: put, to: `${catalogApiPrefix(namespace)}.${put}` },
    { kind: 'service', subject: `$JS.API.${get}`, to: `${catalogApiPrefix(namespace)}.${get}` },
  ];
}

/** What a team exports to the bus's account: the way into a service's queues, and the means to create and inspect them. */
export function linksToBus(namespace: string, service: string): Link[] {
  return [
    { kind: 'service', subject: new Subjects(namespace, service).queue('>') },
    { kind: 'service', subject: '$JS.API.STREAM.>', to: `${teamApiPrefix(namespace, service)}.STREAM.>` },
    // It tells how much of the team's storage is left.
    { kind: 'service', subject: '$JS.API.INFO', to: `${teamApiPrefix(namespace, service)}.INFO` },
  ];
}
