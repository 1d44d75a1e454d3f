"""Verifies the hub's signature, and maps its subject to a member."""

import hashlib
import hmac
import re
import time

from models import Member
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from settings import HUB_SECRET

WINDOW_SECONDS = 300


def is_signed(request: Request, target: str, subject: str) -> bool:
    timestamp = request.headers.get("X-Bailing-Timestamp", "")
    if not re.fullmatch("[0-9]{1,18}", timestamp):
        return False
    if abs(time.time() - int(timestamp)) >= WINDOW_SECONDS:
        return False
    body_hash = hashlib.sha256(request.body).hexdigest()
    job = request.headers.get("X-Bailing-Job-Id", "")
    message = f"{timestamp}.{request.method}.{target}.{body_hash}.{subject}.{job}"
    expected = "sha256=" + hmac.new(HUB_SECRET, message.encode("latin-1"), "sha256").hexdigest()
    signature = request.headers.get("X-Bailing-Signature", "")
    return hmac.compare_digest(signature.encode("latin-1"), expected.encode())


class HubAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Member | None]:
        """Sets `request.auth` to the subject's member, or to None for an unknown subject."""
        subject = request.headers.get("X-Bailing-On-Behalf-Of", "")
        # get_full_path() decodes and re-encodes the path. Gunicorn keeps the signed bytes.
        if not is_signed(request, request.META["RAW_URI"], subject):
            raise AuthenticationFailed("Invalid signature.")
        return None, Member.objects.filter(subject=subject).first()

    def authenticate_header(self, request: Request) -> str:
        return "Bailing"


class IsMember(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:
        return isinstance(request.auth, Member)
