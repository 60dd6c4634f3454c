import type { Conversation } from 'hookbus/host';
import type { Fields } from 'hookbus/internal/values';
import PQueue from 'p-queue';

/** The conversations of one session's requests. Each has a history of its own, and all share one `conversationState`. */
export class Conversations {
  readonly #shared: Pick<Conversation, 'state'> = {};
  readonly #turns = new PQueue({ concurrency: 1 });
  /** Replicas cache the tools and the state by conversation, so the next request takes over the last one's. */
  #spare: Conversation | undefined;

  /** Of two requests that wrote the state at once, one would lose what the other has added, such as a pseudonym. */
  readonly inTurn = (work: () => Promise<void>): Promise<void> => this.#turns.add(work);

  async lend<T>(use: (conversation: Conversation) => Promise<T>): Promise<T> {
    const conversation = this.#spare ?? this.#create();
    this.#spare = undefined;
    try {
      return await use(conversation);
    } finally {
      this.#spare = Object.assign(conversation, { history: [], pending: undefined });
    }
  }

  #create(): Conversation {
    const shared = this.#shared;
    return {
      history: [],
      get state() {
        return shared.state;
      },
      set state(state: Fields | undefined) {
        shared.state = state;
      },
    };
  }
}
