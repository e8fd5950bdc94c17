"""World files, tables of observations and sentences, and model file contents."""
