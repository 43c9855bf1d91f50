"""A small IMAP server on loopback: one user, one folder, and a log of what it was asked."""

import re
import threading
from contextlib import contextmanager
from socketserver import StreamRequestHandler, ThreadingTCPServer


class _Session(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"* OK ready\r\n")
        for line in self.rfile:
            tag, command = line.decode().rstrip().split(" ", 1)
            self.server.commands.append(command)
            reply = self._reply(command)
            status = "NO" if reply is None else "OK"
            self.wfile.write((reply or b"") + f"{tag} {status} done\r\n".encode())

    def _reply(self, command):
        messages = self.server.messages
        if command == "CAPABILITY":
            return b"* CAPABILITY IMAP4rev1\r\n"
        if command in ('LOGIN "me" "secret"', "LOGOUT"):
            return b""
        if command == 'EXAMINE "INBOX"':
            state = len(messages), self.server.validity
            return b"* %d EXISTS\r\n* OK [UIDVALIDITY %d] valid\r\n" % state
        if found := re.fullmatch(r"UID SEARCH (?:UID )?(\d+):\*", command):
            uids = range(min(int(found[1]), len(messages)), len(messages) + 1)
            return f"* SEARCH {' '.join(map(str, uids))}\r\n".encode()
        if found := re.fullmatch(r"UID FETCH (\d+) .*BODY\.PEEK\[]<0\.(\d+)>\)", command):
            body = messages[int(found[1]) - 1][: int(found[2])]
            arrived = b'INTERNALDATE " 9-Mar-2027 10:00:00 +0100"'
            return b"* 1 FETCH (BODY[]<0> {%d}\r\n%s %s)\r\n" % (len(body), body, arrived)
        return None


@contextmanager
def imap_server():
    """A message's UID is its place in `messages`, from 1."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Session) as server:
        server.messages, server.commands, server.validity = [], [], 1
        server.url = f"imap://me@127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
