"""The sentences, tables and charts from which pages are built."""
