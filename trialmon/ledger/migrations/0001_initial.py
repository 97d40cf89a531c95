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
            name='Batch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('recorded_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('reason', models.TextField(blank=True)),
                ('replay', models.BooleanField(default=False)),
                ('by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.member')),
                ('trial', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.trial')),
            ],
        ),
        migrations.CreateModel(
            name='AdverseEventEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('identity', models.UUIDField(default=uuid.uuid4)),
                ('key', models.TextField()),
                ('participant', models.CharField(max_length=100)),
                ('term', models.CharField(max_length=200)),
                ('grade', models.PositiveSmallIntegerField()),
                ('serious', models.BooleanField()),
                ('date', models.DateField()),
                ('in_error', models.BooleanField(default=False)),
                ('supersedes', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='superseded_by', to='ledger.adverseevententry')),
                ('trial', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.trial')),
                ('batch', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='ledger.batch')),
            ],
        ),
        migrations.CreateModel(
            name='Enrolment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('participant', models.CharField(max_length=100)),
                ('key', models.TextField()),
                ('arm', models.CharField(blank=True, max_length=100)),
                ('site', models.CharField(blank=True, max_length=100)),
                ('site_key', models.TextField(blank=True)),
                ('date', models.DateField(null=True)),
                ('in_error', models.BooleanField(default=False)),
                ('groups', models.JSONField(default=dict)),
                ('batch', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='ledger.batch')),
                ('supersedes', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='superseded_by', to='ledger.enrolment')),
                ('trial', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.trial')),
            ],
        ),
        migrations.CreateModel(
            name='ListedArm',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('participant', models.CharField(max_length=100)),
                ('key', models.TextField()),
                ('arm', models.CharField(max_length=100)),
                ('batch', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='ledger.batch')),
                ('supersedes', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='superseded_by', to='ledger.listedarm')),
                ('trial', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.trial')),
            ],
        ),
        migrations.CreateModel(
            name='Outcome',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.TextField()),
                ('endpoint', models.CharField(max_length=60)),
                ('state', models.PositiveSmallIntegerField()),
                ('value', models.FloatField()),
                ('extra', models.FloatField(null=True)),
                ('date', models.DateField(null=True)),
                ('batch', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='ledger.batch')),
                ('supersedes', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='superseded_by', to='ledger.outcome')),
                ('trial', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.trial')),
            ],
        ),
        migrations.CreateModel(
            name='SavedMapping',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(max_length=20)),
                ('site', models.CharField(blank=True, max_length=100)),
                ('kind', models.CharField(choices=[('data', 'Trial data'), ('list', 'The randomisation list')], max_length=10)),
                ('columns', models.JSONField()),
                ('trial', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.trial')),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.protocolversion')),
            ],
        ),
        migrations.CreateModel(
            name='TotalsEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField()),
                ('endpoint', models.CharField(max_length=60)),
                ('arm', models.CharField(max_length=100)),
                ('counts', models.JSONField()),
                ('batch', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='ledger.batch')),
                ('supersedes', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='superseded_by', to='ledger.totalsentry')),
                ('trial', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='trials.trial')),
            ],
        ),
        migrations.AddConstraint(
            model_name='batch',
            constraint=models.UniqueConstraint(models.F('trial'), models.F('number'), name='one_batch_per_number'),
        ),
        migrations.AddIndex(
            model_name='adverseevententry',
            index=models.Index(fields=['trial', 'key'], name='adverse_events_by_key'),
        ),
        migrations.AddIndex(
            model_name='enrolment',
            index=models.Index(fields=['trial', 'key'], name='ledger_enro_trial_i_e00e65_idx'),
        ),
        migrations.AddIndex(
            model_name='enrolment',
            index=models.Index(condition=models.Q(('arm', '')), fields=['trial', 'arm'], name='without_arm'),
        ),
        migrations.AddConstraint(
            model_name='enrolment',
            constraint=models.UniqueConstraint(condition=models.Q(('supersedes', None)), fields=('trial', 'key'), name='enrolled_once'),
        ),
        migrations.AddIndex(
            model_name='listedarm',
            index=models.Index(fields=['trial', 'key'], name='ledger_list_trial_i_e05a9d_idx'),
        ),
        migrations.AddIndex(
            model_name='outcome',
            index=models.Index(fields=['trial', 'key'], name='ledger_outc_trial_i_8013dd_idx'),
        ),
        migrations.AddConstraint(
            model_name='outcome',
            constraint=models.UniqueConstraint(condition=models.Q(('supersedes', None)), fields=('trial', 'key', 'endpoint'), name='one_first_outcome'),
        ),
        migrations.AddConstraint(
            model_name='savedmapping',
            constraint=models.UniqueConstraint(models.F('trial'), models.F('role'), models.F('site'), models.F('kind'), name='one_mapping_a_role'),
        ),
        migrations.AddIndex(
            model_name='totalsentry',
            index=models.Index(fields=['trial', 'date'], name='ledger_tota_trial_i_c053c5_idx'),
        ),
        migrations.AddConstraint(
            model_name='totalsentry',
            constraint=models.UniqueConstraint(condition=models.Q(('supersedes', None)), fields=('trial', 'date', 'endpoint', 'arm'), name='one_first_total'),
        ),
    ]
