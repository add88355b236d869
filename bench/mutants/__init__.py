"""How much the lab catches: bugs and sound rewrites, planted in the careful examples."""
