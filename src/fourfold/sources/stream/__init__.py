"""The mail that came to a server: its log, joined with the mailboxes and with users' moves."""
