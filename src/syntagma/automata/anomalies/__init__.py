"""Anomaly detection with a stochastic automaton."""
