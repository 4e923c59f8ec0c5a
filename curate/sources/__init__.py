"""Reading sources: their files, their labels in any format, and their class names."""
