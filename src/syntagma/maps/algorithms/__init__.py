"""SOM training, best-matching unit search and statistics of a trained map."""
