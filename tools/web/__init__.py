"""Measuring and picturing the web console."""
