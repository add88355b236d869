"""One module for each subcommand. They import their work late, so that --help is quick."""
