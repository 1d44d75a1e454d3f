"""A shop on Django REST Framework, with two tenants: four reads, two writes and the probe.

HUB_SECRET=... gunicorn --threads 4 --bind 127.0.0.1:8080 wsgi
"""

import os
from importlib import import_module

from django.core.wsgi import get_wsgi_application

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
application = get_wsgi_application()
# Django can import models only after the line above.
import_module("models").reset_database()
