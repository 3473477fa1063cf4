"""Results that were read back from their JSON, which holds figures and no rows."""
