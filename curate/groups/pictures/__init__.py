"""Evidence from the pictures: a cheap search for candidates, then a geometric check."""
