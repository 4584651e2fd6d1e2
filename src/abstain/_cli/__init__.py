"""The `abstain` command: one module for each subcommand."""
