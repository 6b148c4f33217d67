"""The papers' pipelines, their evaluation, and reports."""
