#!/usr/bin/env node
// Committed rather than built, so that npm can link it before anything is compiled.
import '../dist/main.js';
