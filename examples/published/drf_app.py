"""The throttle of Django REST framework, on Django's own Redis cache."""

import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import path

CACHE = "django.core.cache.backends.redis.RedisCache"
settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["localhost"],
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    CACHES={"default": {"BACKEND": CACHE, "LOCATION": os.environ["REDIS_URL"]}},
    REST_FRAMEWORK={
        "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.AnonRateThrottle"],
        "DEFAULT_THROTTLE_RATES": {"anon": "5/minute"},
    },
)
app = get_wsgi_application()

from rest_framework.decorators import api_view  # noqa: E402  (it reads the settings)
from rest_framework.response import Response  # noqa: E402


@api_view()
def home(request):
    return Response("hello")


urlpatterns = [path("", home)]
