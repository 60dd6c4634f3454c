import type { ContentBlock, HookRef, InvocationResult, Message, ToolUse } from 'hookbus';
import type { StreamEvent } from 'hookbus/agent';
import type { Method } from 'hookbus/internal/serving';
import type { Fields } from 'hookbus/internal/values';

/** The service's methods, in plain data. gRPC converts it to protobuf, and HTTP sends it as JSON. */
export interface Api {
  readonly invoke: Method<InvokeRequest, RunEvent>;
  readonly resume: Method<ResumeRequest, RunEvent>;
  readonly getSession: Method<GetSessionRequest, SessionPart>;
  readonly listSessions: Method<ListSessionsRequest, SessionPage>;
  readonly deleteSession: Method<DeleteSessionRequest, never>;
}

/** As in protobuf, a field that the caller left out is empty. */
export interface InvokeRequest {
  readonly sessionId: string;
  readonly prompt: string;
  /** The agent checks the blocks' shapes. */
  readonly content: readonly ContentBlock[];
  readonly attributes: Fields;
}

export interface ResumeRequest {
  readonly sessionId: string;
  /** By interrupt id. */
  readonly answers: Fields;
  readonly attributes: Fields;
}

export interface GetSessionRequest {
  readonly sessionId: string;
  readonly omitTranscript: boolean;
}

export interface ListSessionsRequest {
  readonly pageSize: number;
  readonly pageToken: string;
  readonly pausedOnly?: boolean | undefined;
}

export interface DeleteSessionRequest {
  readonly sessionId: string;
}

export type RunEvent =
  | { type: 'started'; sessionId: string; agent: string; stored: boolean }
  | Exclude<StreamEvent, { type: 'result' }>
  | { type: 'result'; result: RunResult };

export interface RunResult
  extends Pick<InvocationResult, 'text' | 'stopReason' | 'cancelledBy'>,
    Partial<Pick<InvocationResult, 'message' | 'usage'>> {
  readonly interrupts: readonly Question[];
  /** Set for an approver, who gets no text, message or usage. */
  readonly withheld?: true;
}

/** An interrupt, as the person who answers it sees it. */
export interface Question extends HookRef {
  readonly id: string;
  readonly name: string;
  readonly reason: unknown;
  /** The calls that it is about, as the hook saw them. */
  readonly toolUses: readonly ToolUse[];
  readonly expiresAt: string | undefined;
  /** The name of the sub-agent that made those calls. */
  readonly subAgent: string | undefined;
}

/** The session comes first, then each interrupt, then each message. */
export type SessionPart =
  | { type: 'session'; session: Session }
  | { type: 'interrupt'; interrupt: Question }
  | { type: 'message'; message: Message };

export interface Session {
  readonly sessionId: string;
  readonly owner?: string;
  readonly createdAt: string;
  readonly updatedAt: string;
  readonly messageCount: number;
  readonly paused: boolean;
}

export interface SessionPage {
  readonly sessions: Session[];
  readonly nextPageToken: string;
  readonly unreadable: number;
}
