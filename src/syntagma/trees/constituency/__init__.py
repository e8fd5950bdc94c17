"""Constituency parsing: CKY with k-testable grammars and with latent-annotation PCFGs."""
