"""Failures that a user can mend. Their messages are shown as they are."""


class AnalysisError(Exception):
    """The analysis cannot go on, for the reason in the message."""


class GitError(AnalysisError):
    """A repository or revision cannot be read."""


class ModelError(AnalysisError):
    """A model cannot be loaded, or cannot run on the chosen device."""
