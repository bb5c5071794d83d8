from django.contrib import admin
from django.urls import path
from library.models import Author

admin.site.register(Author)
urlpatterns = [path("admin/", admin.site.urls)]
