"""The client of an `/evaluate` service, such as `jumar serve`."""

import http.client
import json
import math
import os
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from typing import Any

from jumar._input.errors import InputError
from jumar._optimize.tree import Files

_TIMEOUT_SECONDS = 1800
_FAILURE_SCORE = -10000
_MOST_ANSWER_BYTES = 1 << 24


class ServiceError(Exception):
    """The service gave no score. The message says why."""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """The code and the token go only where the user said."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


@dataclass(frozen=True)
class Service:
    url: str
    token: str = field(default="", repr=False)

    @classmethod
    def from_environment(cls) -> "Service | None":
        url = os.environ.get("EVALUATE_SERVICE_URL", "").strip()
        if url and not url.startswith(("http://", "https://")):
            raise InputError("EVALUATE_SERVICE_URL must be an address such as http://127.0.0.1:6666/evaluate")
        return cls(url, os.environ.get("JUMAR_SERVE_TOKEN", "").strip()) if url else None

    def score(self, operator: str, files: Files) -> float:
        answer = self._post({"op_name": operator, "op_file_list": files, "mode": "cann_nightly"})
        if not isinstance(answer, dict):
            raise ServiceError("the service's answer is no JSON object")
        if answer.get("status") != "success":
            raise ServiceError(f"the service refused it: {answer.get('error_info') or 'it gave no reason'}")
        score = answer.get("score")
        score = score.get("score_val") if isinstance(score, dict) else score
        if isinstance(score, bool) or not isinstance(score, int | float) or not _FAILURE_SCORE < score < math.inf:
            raise ServiceError(f"the service gave no usable score, but {score!r}")
        return float(score)

    def _post(self, body: dict[str, Any]) -> Any:
        headers = {"Content-Type": "application/json"} | (
            {"Authorization": f"Bearer {self.token}"} if self.token else {}
        )
        try:
            request = urllib.request.Request(self.url, json.dumps(body).encode(), headers)
            with urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT_SECONDS) as response:
                data = response.read(_MOST_ANSWER_BYTES)
        except urllib.error.HTTPError as error:
            with error:
                said = error.read(500).decode(errors="replace").strip()
            raise ServiceError(f"the service answered {error.code}: {said or error.reason}") from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise ServiceError(f"the service cannot be reached: {getattr(error, 'reason', error)}") from None
        try:
            return json.loads(data)
        except ValueError:
            raise ServiceError("the service's answer is not JSON") from None
