"""`jumar profile`: where a run's estimated time goes, in words, as a table, as a trace and as a page."""
