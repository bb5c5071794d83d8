from django.contrib.postgres.operations import AddIndexConcurrently
from django.db import migrations, models


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("library", "0001_initial")]
    operations = [
        migrations.AddField("Book", "loans", models.IntegerField(default=0)),
        AddIndexConcurrently("Book", models.Index(fields=["loans"], name="book_loans")),
    ]
