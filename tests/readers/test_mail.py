import os
from contextlib import suppress
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory.errors import InvalidInput, NotFound, NotPossible, SourceRefused
from memory.fetching import Access
from router.anticipation.readers.mail import read_mail
from router.anticipation.readers.message import parse_message
from router.anticipation.readers.values import Contact
from tests.support.imap import imap_server

ARRIVED = datetime(2027, 3, 9, 9, tzinfo=UTC)
OWNER = Access()


def note(subject):
    return f"From: a@example.com\r\nSubject: {subject}\r\n\r\nText.\r\n".encode()


def subjects(mail):
    return [message.subject for message in mail.messages]


def deliver(maildir, name, content, second):
    path = maildir / "new" / name
    path.write_bytes(content)
    os.utime(path, (second, second))


@pytest.fixture
def maildir(tmp_path):
    for name in ("new", "cur", "tmp"):
        (tmp_path / name).mkdir()
    return tmp_path


@pytest.fixture
def imap():
    with imap_server() as server:
        yield server


def test_headers_are_decoded_and_a_name_cannot_pose_as_an_address():
    message = parse_message(
        "From: =?utf-8?q?Boss=2C_=3Cboss=40example=2Ecom=3E?= <Other@Example.com>\n"
        'To: "Größe, Team" <größe@example.com>,\n b@example.com\n'
        "Cc: list: c@example.com, b@example.com;\n"
        "Subject: =?iso-8859-1?q?Gr=F6?=\n =?utf-8?b?w59l?= now\n"
        "Date: Tue, 9 Mar 2027 08:00:00 -0500\n\nText.".encode(),
        ARRIVED,
    )
    assert message.sender == Contact("Boss, <boss@example.com>", "other@example.com")
    assert message.recipients == (
        Contact("Größe, Team", "größe@example.com"),
        Contact("", "b@example.com"),
        Contact("", "c@example.com"),
    )
    assert (message.subject, message.date) == ("Größe now", ARRIVED.replace(hour=13))


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-1", "cp1252", "5 € – “net”"),
        ("ks_c_5601-1987", "cp949", "똠방"),
        ("gb2312", "gbk", "會議"),
        ("iso-2022-jp", "iso2022_jp", "会議"),
        ("utf-7", "utf-7", "Größe"),
    ],
)
def test_text_is_read_in_the_charset_that_its_label_stands_for(label, codec, text):
    head = f"Subject: s\nContent-Type: text/plain; charset={label}\n\n".encode()
    assert parse_message(head + text.encode(codec), ARRIVED).text == text


def test_html_becomes_text_and_attachments_are_not_read():
    mail = EmailMessage()
    mail["Subject"] = "s"
    mail.set_content("<style>p{}</style><p>Bud<b>get</b>\nis &lt;5<br>Thanks", subtype="html")
    mail.add_attachment("attached " * 100_000, filename="notes.txt")
    assert parse_message(mail.as_bytes(), ARRIVED).text == "Budget is <5\nThanks"


def test_text_is_bounded():
    assert len(parse_message(note("s") + b"word " * 500_000, ARRIVED).text) == 4000


def test_a_maildir_gives_each_message_once_and_is_left_as_it_was(maildir):
    deliver(maildir, "b", note("one"), 100)
    deliver(maildir, "a", note("two"), 200)
    first = read_mail(str(maildir), OWNER)
    assert subjects(first) == ["one", "two"]
    assert sorted(path.name for path in (maildir / "new").iterdir()) == ["a", "b"]

    (maildir / "new" / "a").rename(maildir / "cur" / "a:2,S")
    deliver(maildir, "c", note("delivered late"), 150)
    second = read_mail(str(maildir), OWNER, first.mark)
    assert subjects(second) == ["delivered late"]
    assert subjects(read_mail(str(maildir), OWNER, second.mark)) == []
    assert read_mail(str(maildir), OWNER).messages[-1].id == first.messages[-1].id


def test_a_backlog_comes_in_order_with_none_lost_and_a_mark_that_stays_small(maildir):
    mark, read = read_mail(str(maildir), OWNER).mark, []
    for number in range(330):
        deliver(maildir, str(number), note(number), 1000 + number // 100)
    while (mail := read_mail(str(maildir), OWNER, mark)).messages:
        mark, read = mail.mark, read + subjects(mail)
    assert sorted(map(int, read)) == list(range(330)) and len(mark) < 3000
    assert len(read_mail(str(maildir), OWNER).messages) == 50


def test_a_broken_message_is_reported_once_and_stops_no_other(maildir):
    multipart = b"Subject: s\nContent-Type: multipart/mixed; boundary=b\n\n"
    broken = {
        "binary": b"\0\1\2",
        "charset": b"Subject: s\nContent-Type: text/plain; charset=martian\n\nText.",
        "parts": multipart + b"--b\n\nx\n" * 1000,
    }
    for second, (name, content) in enumerate([*broken.items(), ("good", note("fine"))]):
        deliver(maildir, name, content, second)
    (maildir / "new" / "link").symlink_to(maildir / "new" / "good")
    mail = read_mail(str(maildir), OWNER)
    assert subjects(mail) == ["fine"]
    assert [problem.item for problem in mail.problems] == [f"message new/{name}" for name in broken]
    assert read_mail(str(maildir), OWNER, mail.mark).problems == ()


def test_a_sender_of_endless_comments_is_left_out_and_the_message_is_read(maildir):
    deliver(maildir, "1", b"Subject: s\nFrom: " + b"(" * 9000 + b"\n\nText.", 0)
    [message] = read_mail(str(maildir), OWNER).messages
    assert (message.sender, message.subject, message.text) == (None, "s", "Text.")


def test_imap_gives_each_message_once_and_changes_nothing(imap):
    imap.messages += [note("one"), b"junk", note("two")]
    first = read_mail(imap.url, OWNER, password="secret")
    assert (subjects(first), first.messages[0].date) == (["one", "two"], ARRIVED)
    assert [problem.item for problem in first.problems] == ["message 2"]
    assert subjects(read_mail(imap.url, OWNER, first.mark, "secret")) == []
    imap.messages.append(note("three"))
    assert subjects(read_mail(imap.url, OWNER, first.mark, "secret")) == ["three"]
    verbs = {command.removeprefix("UID ").split()[0] for command in imap.commands}
    assert verbs == {"CAPABILITY", "LOGIN", "EXAMINE", "SEARCH", "FETCH", "LOGOUT"}


def test_a_renumbered_folder_is_read_again_under_the_same_ids(imap):
    imap.messages += [note("one"), note("two")]
    first = read_mail(imap.url, OWNER, password="secret")
    imap.validity += 1
    del imap.messages[0]
    assert read_mail(imap.url, OWNER, first.mark, "secret").messages == first.messages[1:]


def test_a_mailbox_that_cannot_be_opened_names_the_cause(tmp_path, imap):
    with pytest.raises(NotFound, match="not a Maildir"):
        read_mail(str(tmp_path), OWNER)
    with pytest.raises(NotPossible, match="user name or password") as refusal:
        read_mail(imap.url.replace("me@", "me:hunter2@"), OWNER)
    assert "hunter2" not in str(refusal.value)
    with pytest.raises(InvalidInput, match="not a mailbox"):
        read_mail(imap.url.replace("imap", "pop3"), OWNER)


def test_a_name_or_password_cannot_become_a_command(imap):
    with pytest.raises(NotFound, match="no folder"):
        read_mail(f'{imap.url}/Größe"%0D%0Aa DELETE INBOX', OWNER, password="secret")
    assert imap.commands[-1] == r'EXAMINE "Gr&APYA3w-e\"&AA0ACg-a DELETE INBOX"'
    with pytest.raises(InvalidInput):
        read_mail(imap.url, OWNER, password="x\r\na DELETE INBOX")


def test_a_keyed_caller_reaches_no_mailbox_that_is_not_allowed(maildir, imap):
    for location in (str(maildir), imap.url):
        with pytest.raises(SourceRefused):
            read_mail(location, Access(keyed=True), password="secret")
    assert imap.commands == []


HEADERS = [
    b"From: ",
    b"To: ",
    b"Date: ",
    b"Message-ID: ",
    b"Subject: ",
    b"Content-Type: text/html;",
]
ODD = [b"=?utf-7?q?+2AA-?=", b"\xff", b"\0", b"<a@b>", b'"', b"\n", b"charset=utf-16", b"&#xd800;"]


@given(st.lists(st.sampled_from(HEADERS + ODD) | st.binary(max_size=5), max_size=20).map(b"".join))
def test_any_message_gives_text_that_can_be_stored_or_a_reason(content):
    message = None
    with suppress(ValueError):
        message = parse_message(b"To: a@b\n" + content, ARRIVED)
    if message:
        people = [part for p in message.recipients for part in (p.name, p.address)]
        assert b"\0" not in "".join([message.subject, message.text, *people]).encode()
