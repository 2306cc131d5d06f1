"""A known process, and changed versions of it."""

from dataclasses import replace

import numpy as np

import pdfa_spark
from pdfa_spark.model.generators import random_pdfa
from pdfa_spark.model.sampling import sample_batch

SOURCE = random_pdfa(8, 5, branching=3, seed=2)


def traces(source, n, seed):
    return sample_batch(source, n, seed).events().to_pylist()


def learned(source, n, seed, **options):
    return pdfa_spark.learn(sample_batch(source, n, seed), engine="embedded", **options)


def doubled(source, arc):
    probs = source.probs * np.where(np.arange(len(source.probs)) == arc, 2, 1)
    return replace(source, probs=probs / np.bincount(source.sources, probs)[source.sources])
