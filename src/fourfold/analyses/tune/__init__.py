"""Which threshold, and which scores for the rules, keep a budget?"""
