"""--explain: films and logs the memories behind each decision."""
