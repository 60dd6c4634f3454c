import { call, type Reply } from '../base/api.js';
import { counted } from '../base/format.js';
import { useRight } from '../base/status.js';
import { Badge } from '../parts/badge.js';
import { useConfirm } from '../parts/confirm.js';
import { Text } from '../parts/text.js';
import { releaseName, type Service, standingBy } from './model.js';

/** The current release, and the others that have a running replica. */
export function Releases({ service }: { service: Service }) {
  const confirm = useConfirm();
  const mayOperate = useRight('operate');
  const promote = (release: Service['releases'][number]) =>
    confirm({
      question: `Promote ${service.name} to ${releaseName(release)}?`,
      effect: (
        <>
          {release.standsBy && (
            <p>
              Why it stands by: <Text>{release.standsBy}</Text>
            </p>
          )}
          <p>It judges every invocation from the next one on. Other services in its process are promoted with it.</p>
        </>
      ),
      verb: 'Promote',
      tone: 'accent',
      run: () =>
        call('promote', { service: service.name, release: release.id, replaces: service.release ?? null }).then(
          describe,
        ),
    });

  return (
    <ul>
      {service.releases
        .filter(({ current, replicas }) => current || replicas.length > 0)
        .map((release) => (
          <li key={release.id}>
            <div className="row spread">
              <span className="row">
                <strong>
                  <Text>{releaseName(release)}</Text>
                </strong>
                <Badge tone={release.current ? 'good' : 'info'}>{release.current ? 'current' : 'stands by'}</Badge>
              </span>
              {mayOperate && standingBy(service).includes(release) && (
                <button type="button" aria-label={`Promote ${releaseName(release)}`} onClick={() => promote(release)}>
                  Promote
                </button>
              )}
            </div>
            <p className="muted small">
              <code>{release.id.slice(0, 12)}</code>, {counted(release.replicas.length, 'replica')}
              {release.replicas.length > 0 && ': '}
              <Text>{release.replicas.map(({ id, draining }) => (draining ? `${id} (draining)` : id)).join(', ')}</Text>
            </p>
            {release.standsBy && (
              <p className="small sentence">
                <Text>{release.standsBy}</Text>
              </p>
            )}
          </li>
        ))}
    </ul>
  );
}

function describe(promotions: Reply<'promote'>): string {
  return promotions
    .map(({ service, release, version, loosens }) => {
      const loosened = loosens.length > 0 ? ` It ${loosens.join(', and ')}.` : '';
      return `${service} is now at ${version ?? release.slice(0, 8)}.${loosened}`;
    })
    .join(' ');
}
