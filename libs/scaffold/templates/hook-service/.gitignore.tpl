node_modules/
dist/
# Recordings hold conversations.
*.jsonl
