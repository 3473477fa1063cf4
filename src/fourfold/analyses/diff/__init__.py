"""What did my change do?"""
