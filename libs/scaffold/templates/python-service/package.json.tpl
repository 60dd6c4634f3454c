{
  "name": "{{packageName}}",
  "private": true,
  "scripts": {
    "start": "hookbus worker hooks.py"
  },
  "dependencies": {
    "hookbus": "file:{{tarball}}"
  }
}
