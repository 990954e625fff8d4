"""Signing up and logging in. django-axes limits wrong passwords."""

from datetime import timedelta
from hashlib import sha256
from hmac import compare_digest
from secrets import token_hex
from typing import Any

from core.middleware import enforce_csrf_checks
from django.conf import settings
from django.contrib.auth import authenticate, logout
from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from organizations.models import Organization
from users.functions import login
from users.models import User

from ..access import RosterEntry
from . import notices
from .pages import page
from .visitors import atomic, rosters

_REMEMBERED = timedelta(days=365)


def counter_name(request: Any, _: Any = None) -> str:
    """The name under which django-axes counts this login's wrong passwords.

    With one count for each address, a stranger could keep its owner locked out. So a request has a separate count if it
    holds something that only the owner has: a cookie from an earlier login (OWASP's device cookies), or their link.
    """
    address = request.POST.get("email", "").strip().lower()
    links = (one.invitation for roster in rosters() for one in roster.people if one.address == address)
    if _is_same(request.POST.get("password", ""), settings.MANAGER_PASSWORD):  # Too long to guess; they have no link.
        proof = "manager"
    elif any(_is_same(request.GET.get("token", ""), link) for link in links):
        proof = "link"
    else:
        proof = request.get_signed_cookie(_cookie(address), "anyone", max_age=_REMEMBERED)
    return f"{proof} {address!a}"


def _cookie(address: str) -> str:
    """The name of an account's device cookie. The name is signed too, so the cookie is no proof for another account."""
    return f"known-{sha256(address.encode()).hexdigest()[:24]}"


def _is_same(given: str, secret: str | None) -> bool:
    return bool(secret) and compare_digest(given.encode(), str(secret).encode())


def _next_path(request: Any) -> str:
    """Where to go after a login. A link's `next` may lack the path under which the server is published."""
    root, path = reverse("main"), request.GET.get("next", "")
    if not path.startswith("/") or not url_has_allowed_host_and_scheme(path, allowed_hosts=None):
        return root
    return path if path.startswith(root) else root + path[1:]


@enforce_csrf_checks
def log_in(request: Any) -> Any:
    if request.method != "POST":
        return page(request, form="login")
    address = request.POST.get("email", "").strip().lower()
    user = None if "\0" in address else authenticate(request, email=address, password=request.POST.get("password", ""))
    if getattr(request, "axes_locked_out", False):
        return page(request, 429, form="login", address=address, notice=notices.LOCKED_OUT)
    if not user:
        return page(request, 400, form="login", address=address, notice=notices.WRONG_PASSWORD)
    return _logged_in(request, user)


def _logged_in(request: Any, user: Any) -> Any:
    logout(request)  # Django would end an earlier session midway, and with it Label Studio's note of this login.
    login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    response = redirect(_next_path(request))
    flags = {"httponly": True, "samesite": "Lax", "secure": settings.SESSION_COOKIE_SECURE}
    response.set_signed_cookie(_cookie(user.email), token_hex(8), max_age=_REMEMBERED, **flags)
    return response


def _invited(token: str) -> list[RosterEntry]:
    """The people whom this token invites: one person, or all who were sent Label Studio's link for everyone."""
    shared = _is_same(token, Organization.objects.first().token)
    people = (person for roster in rosters() for person in roster.people)
    return [person for person in people if _is_same(token, person.invitation) or (shared and person.shared_link)]


@enforce_csrf_checks
def sign_up(request: Any) -> Any:
    """An invitation makes an account for its own address, once. After that it logs in, unless the manager has
    asked for a new password."""
    token = request.GET.get("token", "")
    invited = _invited(token)
    if not invited:
        return page(request, 403, notice=notices.NO_INVITATION, way_in=True)
    addresses = {person.address for person in invited}
    personal = invited[0].address if invited[0].invitation == token else ""
    address = request.POST.get("email", personal).strip().lower()
    user, reset_at = User.objects.filter(email=personal or address).first(), personal and invited[0].reset_at
    is_known = user and not (reset_at and (user.last_login or user.date_joined) < reset_at)
    if getattr(request.user, "email", None) in addresses and (is_known or not personal):
        return redirect(_next_path(request))
    form = {"form": "login" if is_known else "signup", "address": personal or address, "is_reset": bool(user)}
    if request.method != "POST":
        return page(request, **form)
    if address not in addresses:
        return page(request, 403, **form, notice=notices.WRONG_ADDRESS)
    if is_known:
        return log_in(request)
    password = request.POST.get("password", "")
    try:
        validate_password(password)
    except ValidationError as weak:
        return page(request, 400, **form, notice="\n".join([notices.WEAK_PASSWORD, *map(str, weak.messages)]))
    hashed = make_password(password)  # It is slow on purpose, and everyone else waits while a transaction is open.
    with atomic():
        if not user and not User.objects.filter(email=address).exists():  # Or a double click has just made it.
            user = _new_account(address)
        if user:
            user.password = hashed
            user.save()
    return _logged_in(request, user) if user else log_in(request)


def _new_account(address: str) -> Any:
    organization = Organization.objects.first()
    user = User.objects.create_user(address, None, username=address.partition("@")[0], allow_newsletters=False)
    organization.add_user(user)
    user.active_organization = organization
    return user
