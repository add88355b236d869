"""What is true of any EVM chain: profiles, ABIs, and reading what a transaction did."""
