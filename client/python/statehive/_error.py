"""The one error that calls raise."""

import logging

import grpc

from .types import FilterErrors, Result

_CODE_NAMES = {code.value[0]: code.name for code in grpc.StatusCode}


class StatehiveError(Exception):
    """A call or a command failed. `code` is the name of a gRPC status, such as "NOT_FOUND"."""

    def __init__(self, code: str, message: str, overloaded: bool = False) -> None:
        super().__init__(code, message, overloaded)
        self.code = code
        self.message = message
        self.overloaded = overloaded  # The server was too busy to look, so try again shortly.

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    @property
    def may_have_applied(self) -> bool:
        """Whether it is open if the command took effect. After any other error, it did not."""
        return self.code in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED")


def error_of_call(error: grpc.aio.AioRpcError) -> StatehiveError:
    # A client that cancels a call never reads its status, so this came from the other end.
    if error.code() == grpc.StatusCode.CANCELLED:
        return StatehiveError("UNAVAILABLE", "the server dropped the call")
    overloaded = any(key == "statehive-overloaded" for key, _ in error.trailing_metadata() or ())
    return StatehiveError(error.code().name, error.details() or "", overloaded)


def error_of_result(result: Result) -> StatehiveError:
    return StatehiveError(_CODE_NAMES[result["code"]], result["message"], result["overloaded"])


def report_filter_errors(errors: FilterErrors) -> None:
    for instance_id, error in errors["by_instance"].items():
        logging.getLogger("statehive").warning("`where` failed on %r: %s", instance_id, error)
