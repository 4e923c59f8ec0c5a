"""Scene groups: the connected components of a graph of evidence, with one module for each kind."""
