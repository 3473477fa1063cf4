"""Has it gone bad?"""
