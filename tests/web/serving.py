import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode, urlsplit


class Server:
    def __init__(self, process):
        self.process, self.url = process, process.stdout.readline().strip()
        assert self.url, process.stderr.read()
        parts = urlsplit(self.url)
        self.origin, self.port, self.token = f"http://{parts.netloc}", parts.port, parse_qs(parts.query)["token"][0]

    def address(self, path, **parameters):
        return f"{self.origin}{path}?{urlencode({'token': self.token} | parameters, doseq=True)}"

    def get(self, path, headers=None, **parameters):
        """The status and the body."""
        request = urllib.request.Request(self.address(path, **parameters), headers=headers or {})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def json(self, path, **parameters):
        status, body = self.get(path, **parameters)
        assert status == 200, (body, self.stop())
        return json.loads(body)

    def stop(self):
        """As Ctrl-C does. Gives what it wrote to stderr."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        return self.process.communicate(timeout=30)[1]


@contextmanager
def serving(*arguments, **limits):
    """`tracedb serve`, or the command that is given, as a process."""
    limited = f"from tracedb.web.server import site; site.USUAL_LIMITS = site.Limits(**{limits!r})"
    program = ("-c", f"{limited}; from tracedb.cli import main; main()") if limits else ("-m", "tracedb")
    command = [sys.executable, "-P", *program, *(arguments or ("serve", "--no-browser", "--port", "0"))]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as process:
        try:
            yield Server(process)
        finally:
            if process.poll() is None:
                process.terminate()
