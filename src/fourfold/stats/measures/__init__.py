"""Every measure, each declared once."""
