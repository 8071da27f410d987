"""django-ratelimit, on django-redis, the Redis cache that it supports. It refuses with 403."""

import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import path
from django_ratelimit.decorators import ratelimit

CACHE = "django_redis.cache.RedisCache"
settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["localhost"],
    CACHES={"default": {"BACKEND": CACHE, "LOCATION": os.environ["REDIS_URL"]}},
)
app = get_wsgi_application()


@ratelimit(key="ip", rate="5/m")
def home(request):
    return HttpResponse("hello")


urlpatterns = [path("", home)]
