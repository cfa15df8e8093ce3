"""Seeing through Pipelines and other wrappers, to trees or terms on columns that each come from one feature."""
