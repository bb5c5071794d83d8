from django.db import models


class Author(models.Model):
    name = models.CharField(max_length=50, unique=True)

    def __str__(self):
        return self.name


class Book(models.Model):
    author = models.ForeignKey(Author, models.CASCADE)
    details = models.JSONField()
    loans = models.IntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["loans"], name="book_loans")]
