"""Bokeh figures and the self-contained HTML pages."""
