import type { Mode } from 'hookbus/bus';
import type {
  AsideEvent,
  ChangeRecord,
  HistoryStatus,
  HookSummary,
  Listing,
  Promotion,
  QueueStatus,
  RunFilter,
  RunPage,
  RunRecord,
  UsageQuery,
  UsageRow,
} from 'hookbus/internal/operator';

/** What the page and its server say to each other. They ship together, so it may change in any release. */

export type Right = 'view' | 'operate' | 'approve';

interface Status {
  /** The name under which this person's changes are recorded. */
  readonly user: string;
  readonly rights: readonly Right[];
  readonly namespace: string;
  readonly busIsUp: boolean;
  readonly hasAgents: boolean;
  readonly jaegerUrl?: string;
  /** The server's clock, as a visitor's may be wrong. */
  readonly now: number;
}

export interface Question {
  /** The address of the agent service that holds the conversation. */
  readonly address: string;
  readonly sessionId: string;
  readonly id: string;
  readonly name: string;
  /** As JSON, or empty. */
  readonly reasonJson: string;
  readonly askedBy: string;
  readonly calls: readonly { readonly toolUseId: string; readonly name: string; readonly inputJson: string }[];
  readonly subAgent?: string;
  /** The identity that started the conversation. */
  readonly caller?: string;
  readonly askedAt: number;
  readonly expiresAt?: number;
}

export interface Inbox {
  /** The most urgent first. */
  readonly questions: readonly Question[];
  /** What keeps the list from being whole. */
  readonly problems: readonly { readonly address: string; readonly message: string; readonly needsToken: boolean }[];
  readonly tookMs: number;
}

export interface Answer extends Pick<Question, 'address' | 'sessionId' | 'id'> {
  readonly approve: boolean;
}

/** How the run went on. It holds nothing of the conversation. */
export interface Answered {
  readonly stopReason: string;
  readonly questionsLeft: number;
  /**
   * The hooks that refused a call after the answer, each as service/hook. An agent that reserves answers to approvers
   * doesn't tell them, and then it is `null`.
   */
  readonly refusedBy: readonly string[] | null;
}

export interface QueueName {
  readonly service: string;
  readonly observer: string;
}

/** Each method is a POST to `/api/NAME`, with its parameter as the body. */
export interface Api {
  status(request: object): Status;
  chains(request: object): Listing;
  hooks(request: object): { runs: number; hooks: HookSummary[] };
  changes(request: object): ChangeRecord[];
  history(request: object): HistoryStatus | null;
  runs(request: RunFilter & { pageToken?: string }): Omit<RunPage, 'runs'> & { runs: RunLine[] };
  run(request: { invocationId: string }): RunRecord | null;
  usage(request: UsageQuery): UsageRow[];
  queues(request: object): QueueStatus[];
  setAside(request: QueueName): AsideEvent[];
  order(request: { mode: Mode; service: string; hook?: string }): null;
  /** `replaces` is the release that was current when the person was asked to confirm. */
  promote(request: { service: string; release: string; replaces: string | null }): Promotion[];
  requeue(request: QueueName): number;
  inbox(request: object): Inbox;
  answer(request: Answer): Answered;
}

/** A run without its steps, but with the hop that best explains its outcome. */
export interface RunLine extends Omit<RunRecord, 'steps'> {
  readonly cause?: { readonly hook: string; readonly reason?: string };
}
