#!/usr/bin/env python3
"""Receives simfleet's webhooks and verifies them. It needs `pip install cryptography`.

    webhook-receiver.py PUBLIC_KEY URL USER

PUBLIC_KEY is from `simfleet webhook-key`, URL is what --webhook is given, and USER is
whose sims to accept. It listens on 127.0.0.1, at the URL's port.
"""

import base64
import hashlib
import json
import sys
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

MAX_BODY_BYTES = 1 << 20
MAX_AGE_SECONDS = 300

public_key, url, user = sys.argv[1:]
key = Ed25519PublicKey.from_public_bytes(base64.b64decode(public_key.removeprefix("whpk_")))
seen = set()  # A real receiver keeps these with its data, for two days.


def verify(headers, body):
    """Returns the event, or raises InvalidSignature or ValueError."""
    timestamp = headers.get("webhook-timestamp", "")
    signature = base64.b64decode(headers.get("webhook-signature", "").removeprefix("v1a,"))
    key.verify(signature, f"{headers['webhook-id']}.{timestamp}.".encode() + body)
    if abs(time.time() - int(timestamp)) > MAX_AGE_SECONDS:
        raise ValueError("it is too old")
    event = json.loads(body)
    # One key signs the webhooks of all users, so the signature alone does not make this one ours.
    if event["data"]["url_sha256"] != hashlib.sha256(url.encode()).hexdigest():
        raise ValueError("it was meant for another URL")
    if event["data"]["user"] != user:
        raise ValueError("it is about another user's sim")
    return event


class Receiver(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self):
        try:
            size = int(self.headers.get("content-length", "0"))
            event = verify(self.headers, self.rfile.read(max(0, min(size, MAX_BODY_BYTES))))
        except (InvalidSignature, ValueError) as error:
            print("refused:", str(error) or "the signature is wrong", file=sys.stderr)
            self.send_error(400)
            return
        if self.headers["webhook-id"] not in seen:
            seen.add(self.headers["webhook-id"])
            print(json.dumps(event, indent=2), flush=True)
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        pass  # The default prints the URL, which may hold a secret.


HTTPServer(("127.0.0.1", urlsplit(url).port), Receiver).serve_forever()
