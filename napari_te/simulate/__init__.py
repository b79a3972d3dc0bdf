"""Traces and movies whose truth is known."""
