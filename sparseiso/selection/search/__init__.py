"""The exact branch and bound over supports.

The compiled part only discards: it walks the tree and drops every support that a lower bound or the tie rule
puts behind the leaders. What survives is fitted exactly and ranked in Python. So the answer rests on the bounds
being valid, never on their being tight, nor on the order or the number of threads.
"""
