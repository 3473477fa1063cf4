"""What does this vendor's figure mean, and can it be true?"""
