from pdfa_spark.model.likelihood import bits_per_event


def as_lists(batch):
    return batch.events().to_pylist()


def excess(model, source, unseen):
    """The share by which the model needs more bits per event than the true source."""
    return bits_per_event(model.automaton, unseen) / bits_per_event(source, unseen) - 1
