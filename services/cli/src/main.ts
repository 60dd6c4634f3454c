import { runMain } from './failure.js';
import { leaveWithParent } from './lifecycle.js';
import { createProgram } from './program.js';

leaveWithParent();
runMain(() => createProgram().parseAsync());
