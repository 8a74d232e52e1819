"""Finding code that still uses what a change took away.

A name in the merged tree is resolved twice: against the definitions as they are, and as they were.
It is stale if it meant a definition before and means nothing now.
"""
