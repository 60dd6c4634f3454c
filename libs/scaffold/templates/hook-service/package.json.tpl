{
  "name": "{{packageName}}",
  "private": true,
  "type": "module",
  "scripts": {
    "start": "hookbus worker src/hooks.ts",
    "test": "tsc && node --enable-source-maps --test dist/*.test.js"
  },
  "dependencies": {
    "hookbus": "file:{{tarball}}"
  },
  "devDependencies": {
    "@types/node": "{{nodeTypesRange}}",
    "typescript": "{{typescriptRange}}"
  }
}
