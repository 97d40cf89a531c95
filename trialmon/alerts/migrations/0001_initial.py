import django.db.models.deletion
import django.utils.timezone
import uuid
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('trials', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='AllowedOrigin',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('origin', models.CharField(max_length=300, unique=True)),
                ('allowed_by', models.CharField(max_length=254)),
                ('allowed_at', models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='Email',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('closed', models.BooleanField(default=True)),
                ('raised_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('body', models.TextField()),
                ('due_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now, null=True)),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('sent_at', models.DateTimeField(null=True)),
                ('given_up_at', models.DateTimeField(db_index=True, null=True)),
                ('to', models.EmailField(blank=True, max_length=254)),
                ('subject', models.TextField()),
                ('to_administrator', models.BooleanField(default=False)),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Concern',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('raised_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('headline', models.TextField()),
                ('text', models.TextField()),
                ('signal', models.CharField(max_length=20)),
                ('path', models.CharField(max_length=200)),
                ('of_harm', models.BooleanField()),
                ('reminders', models.PositiveIntegerField(default=0)),
                ('remind_at', models.DateTimeField(db_index=True, null=True)),
                ('trial', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='concerns', to='trials.trial')),
            ],
        ),
        migrations.CreateModel(
            name='Alert',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('raised_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('headline', models.TextField()),
                ('text', models.TextField()),
                ('signal', models.CharField(blank=True, max_length=20)),
                ('path', models.CharField(max_length=200)),
                ('read_at', models.DateTimeField(null=True)),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='alerts', to='trials.member')),
                ('concern', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='alerts', to='alerts.concern')),
            ],
        ),
        migrations.CreateModel(
            name='Lookout',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('turn', models.PositiveIntegerField()),
                ('due_at', models.DateTimeField()),
                ('index', models.PositiveIntegerField(default=0)),
                ('forecast_by', models.DateField(null=True)),
                ('was_far_off', models.BooleanField(default=False)),
                ('held_up_since', models.DateTimeField(null=True)),
                ('trial', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='lookout', to='trials.trial')),
            ],
        ),
        migrations.CreateModel(
            name='Webhook',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('url', models.CharField(max_length=2000)),
                ('secret', models.CharField(max_length=64)),
                ('member', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='webhooks', to='trials.member')),
            ],
        ),
        migrations.CreateModel(
            name='Post',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('closed', models.BooleanField(default=True)),
                ('raised_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('body', models.TextField()),
                ('due_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now, null=True)),
                ('attempts', models.PositiveIntegerField(default=0)),
                ('sent_at', models.DateTimeField(null=True)),
                ('given_up_at', models.DateTimeField(db_index=True, null=True)),
                ('webhook', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='posts', to='alerts.webhook')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Acknowledgement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.member')),
                ('concern', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='acknowledgements', to='alerts.concern')),
            ],
            options={
                'ordering': ['id'],
                'constraints': [models.UniqueConstraint(models.F('concern'), models.F('by'), name='acknowledged_once')],
            },
        ),
        migrations.CreateModel(
            name='Occasion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('trial', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.trial')),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('trial'), models.F('name'), name='told_once')],
            },
        ),
    ]
