node_modules/
.venv/
__pycache__/
# Recordings hold conversations.
*.jsonl
