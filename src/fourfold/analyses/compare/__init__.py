"""Is this filter really better than that one?"""
