import os

DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql",
                         "NAME": os.environ["PGDATABASE"]}}
CONTRIB = ["admin", "auth", "contenttypes", "messages", "postgres", "sessions", "sites"]
INSTALLED_APPS = [*(f"django.contrib.{name}" for name in CONTRIB), "library"]
MIDDLEWARE = ["django.contrib.sessions.middleware.SessionMiddleware",
              "django.contrib.auth.middleware.AuthenticationMiddleware",
              "django.contrib.messages.middleware.MessageMiddleware"]
TEMPLATES = [{
    "BACKEND": "django.template.backends.django.DjangoTemplates",
    "APP_DIRS": True,
    "OPTIONS": {"context_processors": ["django.template.context_processors.request",
                                       "django.contrib.auth.context_processors.auth",
                                       "django.contrib.messages.context_processors.messages"]},
}]
ALLOWED_HOSTS = ["testserver"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ROOT_URLCONF = "urls"
SECRET_KEY = "only for tests"
SITE_ID = 1
STATIC_URL = "/static/"

# Not the server's zone, so Django sets it once on each connection and relies on it.
TIME_ZONE = "Asia/Tokyo"
USE_TZ = False
