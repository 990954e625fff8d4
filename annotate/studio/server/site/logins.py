"""The limit on wrong passwords, which django-axes counts.

One count for each address would let a stranger lock its owner out, again and again. So whoever shows something that
only the owner has is counted apart (OWASP's device cookies): a browser that has logged in before, or their own link.
"""

# pyright: reportMissingImports=false

from datetime import timedelta
from hashlib import sha256
from hmac import compare_digest
from secrets import token_hex
from typing import Any

from django.conf import settings

from ..settings import LOCKOUT
from .visitors import rosters

_MINUTES = LOCKOUT.seconds // 60
LOCKED_OUT = (
    f"密码错误次数太多。请 {_MINUTES} 分钟后再试，或从你自己的邀请链接登录。\n"
    f"Too many wrong passwords. Try again in {_MINUTES} minutes, or log in through your own invitation link."
)
_REMEMBERED = timedelta(days=365)


def counter_name(request: Any, _: Any = None) -> str:
    """Whose wrong passwords this attempt is counted with."""
    address = request.POST.get("email", "").strip().lower()
    links = (one.invitation for roster in rosters() for one in roster.people if one.address == address)
    if _is_same(request.POST.get("password", ""), settings.MANAGER_PASSWORD):  # Too long to guess; they have no link.
        proof = "manager"
    elif any(_is_same(request.GET.get("token", ""), link) for link in links if link):
        proof = "link"
    else:
        proof = request.get_signed_cookie(_cookie(address), "anyone", max_age=_REMEMBERED)
    return f"{proof} {address!a}"


def remember_browser(response: Any, address: str) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_signed_cookie(
        _cookie(address), token_hex(8), max_age=_REMEMBERED, httponly=True, samesite="Lax", secure=secure
    )


def _cookie(address: str) -> str:
    """The signature covers a cookie's name, so one account's cookie is no proof for another."""
    return f"known-{sha256(address.encode()).hexdigest()[:24]}"


def _is_same(given: str, secret: str) -> bool:
    return compare_digest(given.encode(), secret.encode())
