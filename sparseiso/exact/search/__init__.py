"""The exact search: which s columns give the least isotonic loss, without fitting most of the supports.

A worked example
----------------
Choose two of four columns, each increasing, to predict a 0/1 response with the fewest rows wrong::

    row   y   a  b  c  d
     P    1   2  3  4  4
     Q    1   4  5  2  6
     R    1   6  4  5  1
     U    0   3  6  6  3
     V    0   5  2  3  2
     W    0   1  1  1  5

If U is at or above P in every chosen column, the fit at U must be at least the fit at P. But P's response is the
higher, so one of the two is then wrong. Such a pair is *out of order*; P is its *source* and U its *sink*.

1. The columns are taken by the strength of their rank correlation with y, and then by name: a, b, c, d. The first
   support, {a, b}, is fitted exactly. It gets 1 row wrong and is the *leader*, which sets the *cutoff* at 1.
2. Column a alone leaves P-U, P-V and Q-V out of order. Of these, P-U and Q-V are *disjoint*: they share no row. So
   each of the two that a second column also leaves out of order costs a row, whatever the fit.
3. That bounds all of a's partners at once. Column c leaves both pairs, so {a, c} gets at least 2 wrong and is dropped
   unfitted. Column d leaves neither, so its bound is 0.
4. {a, d} is then bounded on its own, from all its pairs. None is out of order, so it *survives*.
5. {b, c}, {b, d} and {c, d} each leave R-U out of order. At best they tie with the leader, and the *tie rule* prefers
   the stronger correlations, so they are dropped too.
6. The survivor is fitted exactly and gets no row wrong. {a, d} is proved best, with two fits for six supports.

How it runs
-----------
A *candidate* is a column with a sign, and a *support* is s candidates of distinct columns. The supports are the
leaves of a tree, which has a level for each candidate chosen. Losses are *relative*: shares of a constant's loss.
There are n rows, d columns and m candidates. A *forced* column is one that every support must hold.

The leaders are the `n_best` best supports so far, and the last of them sets the cutoff. Among equal losses the tie
rule (`TieKey` in ../problem.py) prefers the greater sum of absolute rank correlations (*strength*), then fewer signs
that oppose their correlation (*contrary*), then the earlier names.

The compiled part only discards. It walks the tree and drops every support that a lower bound (a *floor*) or the tie
rule puts behind the leaders. What survives is fitted exactly and ranked in Python, which lowers the cutoff for the
rest of the walk. Under squared loss a fit stops early if it is sure to end above the cutoff. So the answer rests on the
bounds being valid, never on their being tight, nor on the order or the number of threads.

The files, from the top down
----------------------------
In Python::

    driver.py    `search`: a first leader, then rounds of all shards until they are done or time is up
    certificate.py   a lower bound for a search that will not finish
    local.py     better first leaders for a large search, by adding and swapping columns
    shard.py     one worker's part of the tree; `advance` walks it and fits the survivors, in turns
    leaders.py   the best supports so far, and the cutoff that they set

The compiled walk::

    walk.py      depth first through the tree, asking for bounds
    tree.py      the tree's levels, the cutoff, and who may win a tie
    bounds.py    which bounds are tried, and in what order: a new one plugs in here

The bounds, each with its own note and scratch arrays::

    pairs.py     one support, either loss: disjoint pairs that are out of order
    flow.py      one support, misclassification: those pairs grown into a maximum flow
    pooling.py   one support, squared loss: those pairs pooled, and then more
    sieve.py     64 children of a node at once, either loss: which of the node's pairs each leaves out of order
    cover.py     256 last columns at once, two classes, either loss: the rows that some edges cover
    ascent.py    64 last columns at once, squared loss: mass moved along edges (byte_moves.py, mass_moves.py)
    cells.py     the same where the columns have few values, as with `bins`: mass moved between cells

What the bounds read::

    rows.py      the rows sorted by response, and each candidate's ranks
    matrices.py  the pairs that are out of order, as a matrix of bits
    edges.py     the few of those pairs that do the cover and the ascent most good
"""
