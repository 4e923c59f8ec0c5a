"""What `curate report` shows, all of it counted from the manifest."""
