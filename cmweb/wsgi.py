import gc
import logging
import os
import resource

from django.core.wsgi import get_wsgi_application
from django.urls import reverse

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cmweb.settings")
os.umask(0o077)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold keys.
logging.captureWarnings(True)  # A warning can quote a value, and the log leaves its text out.
application = get_wsgi_application()
reverse("dashboard:home")  # Loads every view now, so that the first visitor does not wait for it.
gc.freeze()  # Otherwise each full collection walks the libraries, and pauses every request.
