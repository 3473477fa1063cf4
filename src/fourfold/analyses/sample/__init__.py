"""From mail without labels to a sheet, and from the sheet to its labels."""
