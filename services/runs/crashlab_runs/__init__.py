"""The runs service: the ledger, the order of a tool call, verdicts, accounts and shares."""
