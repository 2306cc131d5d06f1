"""Whether a model or a state has seen an input, so that no event counts twice.

Each input that was taken has an `Entry`: its files, a digest of its content, and a sketch of its events.
Files that an entry lists are left out, and the rest is read once, which gives the new entry.
`compare` calls it the same if the digests are equal, overlapping if it holds part of a sketch, and else new.
"""
