import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='ProtocolVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('text', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Member',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('role', models.CharField(choices=[('statistician', 'Unblinded statistician'), ('committee', 'Committee member'), ('chair', 'Committee chair'), ('site', 'Site staff'), ('sponsor', 'Sponsor'), ('pharmacist', 'Unblinded pharmacist'), ('data_manager', 'Blinded data manager')], max_length=20)),
                ('site', models.CharField(blank=True, max_length=100)),
                ('began_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('ended_at', models.DateTimeField(null=True)),
                ('shared_at', models.DateTimeField(null=True)),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Amendment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('reason', models.TextField()),
                ('knowledge', models.CharField(choices=[('no_data', 'Made before any data were recorded.'), ('data', 'Made after data were recorded, by an author with access to them by arm.'), ('results', 'Made after its author had seen interim results.')], max_length=10)),
                ('open_knowledge', models.CharField(choices=[('no_data', 'Made before any data were recorded.'), ('data', 'Made after data were recorded, by an author with access to them by arm.'), ('results', 'Made after its author had seen interim results.')], max_length=10)),
                ('by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.member')),
                ('version', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='amendment', to='trials.protocolversion')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Trial',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.UUIDField(default=uuid.uuid4, unique=True)),
                ('state', models.CharField(choices=[('draft', 'Draft'), ('running', 'Running'), ('paused', 'Paused'), ('stopped', 'Stopped')], default='draft', max_length=10)),
                ('notice', models.CharField(blank=True, max_length=300)),
                ('randomises', models.BooleanField(default=False)),
                ('batches', models.PositiveIntegerField(default=0)),
                ('entries', models.PositiveIntegerField(default=0)),
                ('requires_second_factor', models.BooleanField(default=False)),
                ('version', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.protocolversion')),
            ],
        ),
        migrations.AddField(
            model_name='protocolversion',
            name='trial',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='versions', to='trials.trial'),
        ),
        migrations.AddField(
            model_name='member',
            name='trial',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='members', to='trials.trial'),
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('actor', models.CharField(max_length=254)),
                ('summary', models.TextField()),
                ('closed', models.BooleanField()),
                ('payload_hash', models.CharField(max_length=64)),
                ('digest', models.CharField(max_length=64)),
                ('number', models.PositiveIntegerField()),
                ('salt', models.CharField(max_length=32)),
                ('is_view', models.BooleanField(default=False)),
                ('detail', models.TextField(blank=True)),
                ('seals', models.TextField()),
                ('trial', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='events', to='trials.trial')),
            ],
        ),
        migrations.AddConstraint(
            model_name='protocolversion',
            constraint=models.UniqueConstraint(models.F('trial'), models.F('number'), name='one_version_per_number'),
        ),
        migrations.AddConstraint(
            model_name='member',
            constraint=models.UniqueConstraint(models.F('trial'), models.F('user'), condition=models.Q(('ended_at', None)), name='one_role_at_a_time'),
        ),
        migrations.AddConstraint(
            model_name='member',
            constraint=models.UniqueConstraint(models.F('trial'), condition=models.Q(('ended_at', None), ('role', 'chair')), name='one_chair_at_a_time'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(('closed', False)), fields=['trial', 'number'], name='open_entries'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(('is_view', True)), fields=['trial', 'actor', 'detail'], name='viewings'),
        ),
        migrations.AddConstraint(
            model_name='event',
            constraint=models.UniqueConstraint(models.F('trial'), models.F('number'), name='one_entry_per_number'),
        ),
    ]
