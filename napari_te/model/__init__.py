"""The data and settings that every step shares. Import each from its own module."""
