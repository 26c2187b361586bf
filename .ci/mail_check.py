"""Subscribe, confirm, get a digest and leave, through aiosmtpd on loopback.

It runs once over STARTTLS and once over TLS, with a login, and dkimpy verifies each mail.
"""

import base64
import email
import email.policy
import email.utils
import importlib
import logging
import os
import queue
import re
import socket
import ssl
import subprocess
import sys
import tempfile
import urllib.request
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from pathlib import Path
from typing import Any

# Imported by name, since only the system's Python has them and a type checker may not.
controller = importlib.import_module("aiosmtpd.controller")
dkim = importlib.import_module("dkim")
smtp = importlib.import_module("aiosmtpd.smtp")

SITE = "https://lists.example.org"
COMMENT = """\
From: via llvm-commits <llvm-commits@lists.llvm.org>
Date: {date}
Message-ID: <comment@example.org>
Subject: [llvm] Hoist waits (PR #14)
Content-Type: text/plain; charset=utf-8


bfenwick wrote:

Is it größer?

https://github.com/llvm/llvm-project/pull/14
"""


class Inbox:
    """An aiosmtpd handler that keeps what it is sent."""

    def __init__(self) -> None:
        self.mails: queue.Queue[bytes] = queue.Queue()

    async def handle_DATA(self, _server: Any, session: Any, envelope: Any) -> str:
        if not session.authenticated:
            return "530 5.7.0 Log in first"
        self.mails.put(envelope.content)
        return "250 Taken"


def expect(holds: object, what: str) -> None:
    if not holds:
        sys.exit(f"mail-check: expected {what}")


def openssl(folder: Path, words: str) -> bytes:
    command = ["openssl", *words.split()]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


def make_keys(folder: Path) -> bytes:
    """Writes a certificate and a DKIM key, and returns the key's DNS record."""
    openssl(
        folder,
        "req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.pem -subj /CN=test"
        " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    )
    openssl(folder, "genrsa -traditional -out dkim.pem 2048")
    public = openssl(folder, "rsa -in dkim.pem -pubout -outform DER")
    return b"v=DKIM1; k=rsa; p=" + base64.b64encode(public)


@contextmanager
def smtp_server(folder: Path, inbox: Inbox, starttls: bool) -> Iterator[str]:
    """Yields the server's URL."""

    def authenticate(*args: Any) -> Any:
        return smtp.AuthResult(success=tuple(args[-1]) == (b"ada", b"p@ss"))

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "tls.pem", folder / "tls.key")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = controller.Controller(
        inbox,
        hostname="127.0.0.1",
        port=port,
        server_hostname="localhost",
        authenticator=authenticate,
        auth_require_tls=starttls,
        **{"tls_context" if starttls else "ssl_context": tls},
    )
    server.start()
    try:
        place = f"ada:p%40ss@127.0.0.1:{port}"
        yield f"smtp://{place}?tls=required" if starttls else f"smtps://{place}"
    finally:
        server.stop()


@contextmanager
def web_server(listlens: list[str], env: dict[str, str], log: Path) -> Iterator[str]:
    """Yields the site's URL."""
    command = [*listlens, "serve", "--listen", "127.0.0.1:0"]
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=errors, text=True
        ) as server,
    ):
        try:
            assert server.stdout
            yield find(r"http://[\d.:]+", server.stdout.readline())
        except BaseException:
            print(log.read_text(), file=sys.stderr)
            raise
        finally:
            server.terminate()


def find(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    assert found, f"no {pattern} in {text!r}"
    return found[0]


def post(url: str, body: str) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.open(url, body.encode(), timeout=30).close()


def receive(inbox: Inbox, record: bytes) -> tuple[EmailMessage, str]:
    """The next mail and its text, once its signature has been verified."""

    def dns(name: bytes, timeout: int = 0) -> bytes | None:
        return record if name == b"ci._domainkey.example.org." else None

    raw = inbox.mails.get(timeout=30)
    expect(dkim.verify(raw, dnsfunc=dns), "a valid signature")
    forged = raw.replace(b"/unsubscribe?", b"/elsewhere?", 1)
    expect(not dkim.verify(forged, dnsfunc=dns), "List-Unsubscribe to be signed")
    mail = email.message_from_bytes(raw, policy=email.policy.default)
    text = mail.get_body(("plain",))
    assert text
    return mail, text.get_content()


def journey(binary: str, folder: Path, starttls: bool) -> None:
    record, inbox, log = make_keys(folder), Inbox(), folder / "log"
    listlens = [binary, "--dir", str(folder / "archive")]
    env = {k: v for k, v in os.environ.items() if not k.startswith("LISTLENS_")} | {
        "SSL_CERT_FILE": str(folder / "tls.pem"),
        "LISTLENS_BASE_URL": SITE,
        "LISTLENS_FROM": "LLVM digests <digests@example.org>",
        "LISTLENS_DKIM_KEY": str(folder / "dkim.pem"),
        "LISTLENS_DKIM_SELECTOR": "ci",
    }

    def run(*args: str, stdin: str = "") -> bytes:
        command = [*listlens, *args]
        return subprocess.check_output(command, env=env, input=stdin.encode())

    now = datetime.now(UTC)
    with smtp_server(folder, inbox, starttls) as smtp_url:
        env["LISTLENS_SMTP_URL"] = smtp_url
        with web_server(listlens, env, log) as local:
            # Far from this hour, so that the server's own schedule sends nothing.
            hour = (now.hour + 12) % 24
            query = "waits+OR+gr%C3%B6%C3%9Fer"
            post(f"{local}/subscribe", f"email=bo%40example.org&q={query}&hour={hour}")
            _, text = receive(inbox, record)
            post(find(rf"{SITE}/\S+", text).replace(SITE, local), "")
            _, text = receive(inbox, record)
            expect(f"{SITE}/subscriptions?" in text, "the manage link in the welcome")

            date = email.utils.format_datetime(now)
            run("ingest", "-", stdin=COMMENT.format(date=date))
            run("send", "--as-of", (now + timedelta(days=1)).isoformat())
            digest, text = receive(inbox, record)
            expect("Is it größer?" in text, "the comment in the digest")

            leave = find(rf"{SITE}/[^>]+", digest["List-Unsubscribe"])
            post(leave.replace(SITE, local), digest["List-Unsubscribe-Post"])
            expect(not run("subscriptions", "list"), "no subscription to be left")
    expect(inbox.mails.empty(), "no further mail")
    expect(not re.search("[0-9a-f]{32}", log.read_text()), "no token in the log")


def main() -> None:
    # aiosmtpd warns of its own use of a deprecated field.
    warnings.simplefilter("ignore")
    logging.getLogger("mail.log").setLevel(logging.ERROR)
    for starttls in (True, False):
        with tempfile.TemporaryDirectory() as folder:
            journey(sys.argv[1], Path(folder), starttls)
    print("mail-check: passed over STARTTLS and over TLS")


if __name__ == "__main__":
    main()
