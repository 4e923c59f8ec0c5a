"""Questions for a person: `queues` finds them, a `session` takes the answers, and a page or a CSV file asks."""
