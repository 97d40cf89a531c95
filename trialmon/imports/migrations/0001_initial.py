import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('trials', '__first__'),
    ]

    operations = [
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('name', models.CharField(max_length=255)),
                ('is_small', models.BooleanField()),
                ('kind', models.CharField(choices=[('data', 'Trial data'), ('list', 'The randomisation list')], default='data', max_length=10)),
                ('replay', models.BooleanField(default=False)),
                ('uploaded_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('state', models.CharField(choices=[('surveying', 'Surveying'), ('checking', 'Checking'), ('storing', 'Storing'), ('asking', 'Asking'), ('refused', 'Refused'), ('ready', 'Ready'), ('stored', 'Stored')], default='checking', max_length=10)),
                ('columns', models.JSONField(null=True)),
                ('survey', models.JSONField(null=True)),
                ('preview', models.JSONField(null=True)),
                ('problems', models.JSONField(default=list)),
                ('seen', models.CharField(blank=True, max_length=64)),
                ('reason', models.TextField(blank=True)),
                ('turn', models.PositiveIntegerField(default=0)),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('queued_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('leased_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('doing', models.CharField(blank=True, max_length=100)),
                ('share_done', models.FloatField(default=0)),
                ('by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.member')),
            ],
        ),
        migrations.CreateModel(
            name='Content',
            fields=[
                ('upload', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, serialize=False, to='imports.upload')),
                ('data', models.BinaryField()),
            ],
        ),
    ]
