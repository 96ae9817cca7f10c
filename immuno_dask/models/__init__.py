"""Equations as data: model files, SBML, and the six built-in models."""
