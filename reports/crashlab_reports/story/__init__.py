"""A run's report, told for people. The terminal, the report and the dashboard all read this."""
