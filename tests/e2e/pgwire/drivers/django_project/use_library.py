"""Uses the ORM from six threads, each with a connection of its own, and then the admin site."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from threading import Barrier

import django
from django.apps import apps
from django.contrib.auth import get_user_model
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.test import Client

THREADS = 6

django.setup()
Author, Book = apps.get_model("library.Author"), apps.get_model("library.Book")


def value(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]


def lend(everyone):
    connection.ensure_connection()
    everyone.wait(60)
    for _ in range(10):
        with transaction.atomic():
            book = Book.objects.select_for_update().get(details__number=0)
            with suppress(IntegrityError), transaction.atomic():
                Author.objects.create(name="Zoë")
            book.loans += 1
            book.save()
        assert value("select timestamptz '2020-01-01 00:00Z'") == datetime(2020, 1, 1, 9)


def read_with_cursor():
    numbers = []
    for book in Book.objects.order_by("id").iterator(chunk_size=50):
        numbers.append(book.details["number"])
        if len(numbers) % 100 == 1:
            assert value("select count(*) from pg_cursors") == 1
    assert numbers == list(range(500))


def read_both_ways(everyone):
    """Outside a transaction the cursor is WITH HOLD, and each fetch is a transaction."""
    everyone.wait(60)
    read_with_cursor()
    with transaction.atomic():
        read_with_cursor()


def use_admin_site():
    browser = Client()
    browser.force_login(get_user_model().objects.create_superuser("admin"))
    assert browser.post("/admin/library/author/add/", {"name": "Ada"}).status_code == 302
    page = browser.get("/admin/library/author/").content.decode()
    assert "Zoë" in page and "2 authors" in page


def main():
    author = Author.objects.create(name="Zoë")
    Book.objects.bulk_create(Book(author=author, details={"number": n}) for n in range(500))
    with ThreadPoolExecutor(THREADS) as threads:
        for job in (lend, read_both_ways):
            list(threads.map(job, [Barrier(THREADS)] * THREADS))
    Book.objects.update(loans=F("loans") + 1)
    use_admin_site()
    print("done")


main()
