"""The training algorithms, one `Trainer` subclass each."""
