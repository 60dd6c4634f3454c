import { DecisionLog } from 'hookbus/guards';

/** Keeps a record of each run, for `hookbus decisions` and `hookbus usage`. */
export default new DecisionLog({ attributes: ['tenant', 'user'], keep: '30d' });
