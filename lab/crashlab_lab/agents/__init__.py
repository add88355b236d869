"""The built-in agents. Each is a module with `def agent(run)`, written on the public SDK alone."""
