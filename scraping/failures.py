"""Why an address gave no picture."""


class Failure(Exception):
    """The message is the cause, in few enough words to count failures by it."""

    def __init__(self, cause: str, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.may_pass = may_pass  # so that a second run tries again


class ConnectionFailure(Failure):
    """Unlike a timeout, it is quick enough to try again at once."""

    def __init__(self) -> None:
        super().__init__("connection failed", may_pass=True)


class PrivateAddress(Failure):
    def __init__(self, host: str) -> None:
        super().__init__("private address", may_pass=True)  # once the user allows the host
        self.host = host
