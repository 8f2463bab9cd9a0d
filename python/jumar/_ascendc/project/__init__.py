"""Files that every project of `jumar compile` gets as they are."""
