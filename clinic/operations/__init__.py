"""Starting, watching, backing up and restoring an installation."""


class OperatorProblem(Exception):
    """Something for the operator to put right. The message says what."""
