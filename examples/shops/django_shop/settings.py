"""Django settings. The shop has no session or password: the hub's signature authenticates."""

import os
import secrets
from pathlib import Path

DIRECTORY = Path(__file__).parent
DATABASE_FILE = DIRECTORY / "shop.sqlite3"
HUB_SECRET = os.environ["HUB_SECRET"].encode()

SECRET_KEY = secrets.token_hex()
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "views"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATABASE_FILE,
        # A transaction takes the write lock at its start, so concurrent writes run one at a time.
        "OPTIONS": {"transaction_mode": "IMMEDIATE"},
    }
}
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["authentication.HubAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["authentication.IsMember"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 20,
    "UNAUTHENTICATED_USER": None,
}
