"""Stands in for a ticket system: tickets.py HOST PORT. POST opens a ticket; GET lists them."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

tickets: dict[str, object] = {}


class Desk(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(list(tickets.values()))

    def do_POST(self) -> None:
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        ticket = {"number": len(tickets) + 1, "title": asked["title"]}
        # A request that comes again has the same key, and gets the same ticket.
        self.answer(tickets.setdefault(self.headers["Idempotency-Key"], ticket))

    def answer(self, value: object) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value, indent=2).encode() + b"\n")


HTTPServer((sys.argv[1], int(sys.argv[2])), Desk).serve_forever()
