/** `hookbus/internal/bus/queues`: the stored queues of observers' events. */

export { queueApi } from '../observers/queue-api.js';
export { FAILURE_HEADER, StoredQueue } from '../observers/stored-queue.js';
