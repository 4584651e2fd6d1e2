"""From the user's arguments to a rule, with a file or a folder for each kind."""
