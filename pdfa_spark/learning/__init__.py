"""Learning an automaton from traces: the passes that all learners share, and the default learner."""
