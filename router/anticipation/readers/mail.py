"""What has arrived in a Maildir or an IMAP folder since a mark. Nothing is ever changed."""

from collections.abc import Callable, Iterable
from datetime import datetime

from memory.errors import StewardError
from memory.fetching import Access, local_path
from router.anticipation.readers.imap import imap_folder
from router.anticipation.readers.maildir import Maildir
from router.anticipation.readers.message import parse_message
from router.anticipation.readers.values import Message, NewMail, Problem, one_line

MAX_MESSAGES = 50


def read_mail(location: str, access: Access, mark: str = "", password: str = "") -> NewMail:
    """`location` is a Maildir's path, or `imaps://user@host[:port][/folder]` (or `imap://`).

    With no mark it gives the newest messages. With one it gives the oldest that are new, and the
    next read gives the rest. `password` may instead be in the URL. A mailbox that cannot be
    opened is a `StewardError`; a broken message is a `Problem`, reported once.
    """
    if path := local_path(location):
        maildir = Maildir(access.check_path(path))
        files, mark = maildir.new_since(mark, MAX_MESSAGES)
        return _parsed(files, maildir.fetch, mark)
    with imap_folder(location, password, access) as folder:
        uids, mark = folder.new_since(mark, MAX_MESSAGES)
        return _parsed(uids, folder.fetch, mark)


def _parsed(
    keys: Iterable[str], fetch: Callable[[str], tuple[bytes, datetime]], mark: str
) -> NewMail:
    messages: list[Message] = []
    problems = []
    for key in keys:
        try:
            messages.append(parse_message(*fetch(key)))
        except StewardError:
            raise
        # The standard parser meets a malformed message with errors of every kind.
        except Exception as error:
            problems.append(Problem(f"message {one_line(key)}", one_line(error)))
    return NewMail(tuple(messages), tuple(problems), mark)
