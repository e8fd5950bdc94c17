"""JSON, XML and Python source as labelled nodes, for forests and for structural diffs."""
