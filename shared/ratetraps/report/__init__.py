"""Verdicts and traces as text or JSON. Nothing here decides a verdict."""
