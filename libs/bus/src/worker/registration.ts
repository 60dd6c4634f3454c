import type { Releases } from 'hookbus/proto/bus';
import { type Catalog, isManifest } from '../catalog/catalog.js';
import { type Application, noReleases, objectionTo, whyStandingBy, withApplication } from '../catalog/releases.js';
import { rollCall } from '../catalog/roll-call.js';
import type { Connection } from '../connection.js';

/** Names a service of the same process that has to stand by, as the catalog is now. */
export type HeldBy = () => Promise<string | undefined>;

/** A replica's place in the catalog. */
export interface Registration {
  /** Why the replica takes no new invocations, as of the last look at the catalog. */
  readonly standsBy: string | undefined;
  /** Whether another release is current, and so reads the observers' queues. */
  readonly isReplaced: boolean;
  /** Whether `register` would leave it standing by. */
  wouldStandBy(): Promise<boolean>;
  register(heldBy: HeldBy): Promise<void>;
  /** Looks at the catalog again, and puts back what NATS has lost. It never undoes a removal. */
  check(): Promise<void>;
  /** For when the replica stops. */
  withdraw(): Promise<void>;
}

export class ReleaseRegistration implements Registration {
  #remembered = noReleases();

  constructor(
    private readonly catalog: Catalog,
    private readonly application: Application,
  ) {}

  get standsBy(): string | undefined {
    const { release } = this.application.manifest;
    return this.#remembered.current === release ? undefined : whyStandingBy(this.#remembered, release);
  }

  get isReplaced(): boolean {
    return this.#remembered.current !== '' && this.standsBy !== undefined;
  }

  async wouldStandBy(): Promise<boolean> {
    const stored = await this.catalog.releases(this.application.manifest.service);
    return objectionTo(await this.#withManifestAlone(stored), this.application) !== undefined;
  }

  async register(heldBy: HeldBy): Promise<void> {
    this.#remembered = await this.catalog.changeReleases(this.application.manifest.service, async (stored) =>
      withApplication(await this.#withManifestAlone(stored), this.application, await heldBy()),
    );
    await this.#pointToReleases();
  }

  async check(): Promise<void> {
    await this.catalog.ensure();
    await this.#reread();
    await this.#pointToReleases();
  }

  /** A release stays registered, so that its hooks fail closed. */
  async withdraw(): Promise<void> {}

  async #reread(): Promise<void> {
    const { manifest, by } = this.application;
    this.#remembered = (await this.catalog.restoreReleases(manifest.service, this.#remembered, by)) ?? this.#remembered;
  }

  async #pointToReleases(): Promise<void> {
    if (this.standsBy !== undefined) return;
    await this.catalog.pointToReleases(this.application.manifest.service, async () => {
      await this.#reread();
      return this.standsBy === undefined;
    });
  }

  /** A manifest that was registered without a release binds too, so it counts as the service's first release. */
  async #withManifestAlone(releases: Releases = noReleases()): Promise<Releases> {
    const manifest = releases.current ? undefined : await this.catalog.manifest(this.application.manifest.service);
    return isManifest(manifest) ? withApplication(releases, { manifest, by: 'an earlier worker' }) : releases;
  }
}

/** A candidate enforces nothing, so the one that started last is on trial, and it leaves with its last replica. */
export class CandidateRegistration implements Registration {
  readonly standsBy = undefined;
  readonly isReplaced = false;

  constructor(
    private readonly connection: Connection,
    private readonly catalog: Catalog,
    private readonly application: Application,
  ) {}

  async wouldStandBy(): Promise<boolean> {
    return false;
  }

  async register(): Promise<void> {
    const { manifest, by } = this.application;
    const listed = await this.catalog.manifest(manifest.address);
    await this.catalog.putManifest(manifest);
    if (isManifest(listed) && listed.digest === manifest.digest) return;
    await this.catalog.logCandidate(manifest.service, { action: 'registered', by });
  }

  /** It also takes the place of a candidate that has no replica left. */
  async check(): Promise<void> {
    const { manifest } = this.application;
    await this.catalog.ensure();
    const listed = await this.catalog.manifest(manifest.address);
    const isAbandoned =
      isManifest(listed) &&
      listed.digest !== manifest.digest &&
      !(await this.#runningReleases()).includes(listed.release);
    if (listed === undefined || isAbandoned) await this.register();
  }

  async withdraw(): Promise<void> {
    const { manifest, by } = this.application;
    if ((await this.#runningReleases()).length > 0) return;
    await this.catalog.removeManifest(manifest.address);
    await this.catalog.logCandidate(manifest.service, { action: 'removed', by });
  }

  async #runningReleases(): Promise<string[]> {
    const present = await rollCall(this.connection, this.application.manifest.address);
    return present.filter(({ draining }) => !draining).map(({ release }) => release);
  }
}
