"""Checks any limiter against every promise that applies. Start reading at audit.py."""
