"""Every error that a caller or an operator can meet. `server.statuses` gives each its status.

StewardError
├── InvalidInput
│   ├── InputTooLarge
│   ├── UnknownProduct
│   ├── BudgetTooSmall
│   ├── InvalidSlots
│   └── InvalidFile
├── NotFound
├── RevisionConflict
├── NotPossible
│   ├── SourceRefused
│   ├── CheckFailed
│   ├── EncoderMismatch
│   └── DataDirInUse
├── Unauthenticated
├── PermissionDenied
├── RateLimited
├── Overloaded
└── Unavailable
    └── StorageFull
"""


class StewardError(Exception):
    """The message names the cause and says what to do. `details` go into the `ErrorInfo`."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.details = {name: str(value) for name, value in details.items()}


class InvalidInput(StewardError):
    """The request is wrong, whatever the server's state."""


class InputTooLarge(InvalidInput):
    """A stated limit of size, nesting or count is passed."""


class UnknownProduct(InvalidInput):
    """The request names a product that the tenant has no docs for."""


class BudgetTooSmall(InvalidInput):
    """The token budget cannot hold the protected blocks."""


class InvalidSlots(InvalidInput):
    """A slot update does not fit its schema."""


class InvalidFile(InvalidInput):
    """A settings, policy, manifest or import file cannot be used."""


class NotFound(StewardError):
    """The thing named does not exist for this caller."""


class RevisionConflict(StewardError):
    """Somebody else changed it first."""


class NotPossible(StewardError):
    """The request is well formed, but the present state does not allow it."""


class SourceRefused(NotPossible):
    """A path or URL lies outside the places that the settings allow."""


class CheckFailed(NotPossible):
    """New reference docs did not pass their sanity checks."""


class EncoderMismatch(NotPossible):
    """Stored vectors or a trained head belong to another encoder."""


class DataDirInUse(NotPossible):
    """Another process holds the data folder."""


class Unauthenticated(StewardError):
    """The API key is missing or unknown."""


class PermissionDenied(StewardError):
    """The key's role does not allow the call."""


class RateLimited(StewardError):
    """The caller has used up a quota."""


class Overloaded(StewardError):
    """The server has more calls in flight than it can answer in time."""


class Unavailable(StewardError):
    """A store, model or outside source is down or too slow."""


class StorageFull(Unavailable):
    """The disk has no room for the write."""
