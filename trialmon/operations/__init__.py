"""Looking after the server: its health, who is told when it ails, and its backups."""
