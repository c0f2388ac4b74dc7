"""Programs that show how Tenon is used."""
