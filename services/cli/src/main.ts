import { leaveWithParent, runMain } from 'hookbus/internal/lifecycle';
import { createProgram } from './program.js';

leaveWithParent();
runMain(() => createProgram().parseAsync());
