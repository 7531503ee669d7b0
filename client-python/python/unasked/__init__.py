"""Private lookups: the server learns neither the key nor the result."""

from ._async_client import AsyncClient, AsyncDataset
from ._client import Client, Dataset
from ._errors import UnaskedError
from ._results import AuditResult, CredentialResult, DatasetInfo, PasswordResult, SearchResult

__all__ = [
    "AsyncClient",
    "AsyncDataset",
    "AuditResult",
    "Client",
    "CredentialResult",
    "Dataset",
    "DatasetInfo",
    "PasswordResult",
    "SearchResult",
    "UnaskedError",
]
