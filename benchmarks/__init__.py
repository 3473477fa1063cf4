"""Speed and memory, measured side by side.

`make bench` runs every module but `filters`, which needs folders of real mail.
"""
