"""Which configuration next, how fast is it, and is the winner really faster?"""
