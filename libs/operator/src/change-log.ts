import type { CatalogContents } from 'hookbus/internal/bus/catalog';

/** A registration, promotion, order or removal. */
export interface ChangeRecord {
  readonly service: string;
  /** For an order that names one hook. */
  readonly hook?: string;
  /** `registered`, `promoted`, `removed` or `restored`, or for an order `disabled`, `shadowed` or `enabled`. */
  readonly action: string;
  readonly release?: string;
  readonly detail?: string;
  readonly by: string;
  readonly at: Date;
}

/** The changes to all services, removed ones too, oldest first. */
export function changeLog({ releases, controls }: CatalogContents): ChangeRecord[] {
  const ofReleases = [...releases].flatMap(([service, record]) =>
    ('log' in record ? record.log : []).map(({ action, release, detail, by, atMs }) => ({
      service,
      action,
      release: release || undefined,
      detail: detail || undefined,
      by,
      at: new Date(atMs),
    })),
  );
  const orders = [...controls].flatMap(([service, { log }]) =>
    log.map(({ hook, mode, by, atMs }) => ({ service, hook: hook || undefined, action: mode, by, at: new Date(atMs) })),
  );
  return [...ofReleases, ...orders].sort((a, b) => a.at.getTime() - b.at.getTime());
}
