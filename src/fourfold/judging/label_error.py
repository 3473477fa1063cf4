"""A label that cannot be used."""

from fourfold.errors import ErrorCode, InputError
from fourfold.tally.rows import Label


class LabelError(InputError):
    """A label that cannot be used. Whoever read it can look up its place."""

    def __init__(
        self, cause: str, remedy: str, role: str, label: Label, code: ErrorCode = "bad-input"
    ) -> None:
        super().__init__(cause, remedy, role, code)
        self.args = (cause, remedy, role, label, code)
        self.role, self.label = role, label
