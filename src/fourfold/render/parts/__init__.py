"""What pages are made of: sentences, tables and charts for each kind of finding."""
