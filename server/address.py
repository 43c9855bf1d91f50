"""HOST:PORT, as a setting."""

import re
from typing import Annotated

from pydantic import AfterValidator


def _host_and_port(address: str) -> str:
    if not (parts := re.fullmatch(r"\S+:([0-9]{1,5})", address)) or int(parts[1]) > 65535:
        raise ValueError("must be HOST:PORT, such as 127.0.0.1:50051")
    return address


Address = Annotated[str, AfterValidator(_host_and_port)]
