"""Why a file gives no picture."""


class BadPicture(Exception):
    """The message is the reason, in words that can follow the file's name."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause = cause  # the same for all files that fail in this way
