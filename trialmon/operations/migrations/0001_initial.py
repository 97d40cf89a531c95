from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Probe',
            fields=[
                ('name', models.CharField(max_length=20, primary_key=True, serialize=False)),
                ('sent_at', models.DateTimeField(null=True)),
                ('waiting_since', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Silence',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('parts', models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name='Heartbeat',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('command', models.UUIDField()),
                ('part', models.CharField(max_length=20)),
                ('host', models.CharField(max_length=255)),
                ('software', models.CharField(max_length=40)),
                ('key', models.CharField(max_length=64)),
                ('broker', models.CharField(max_length=64)),
                ('at', models.DateTimeField()),
            ],
            options={
                'constraints': [models.UniqueConstraint(models.F('command'), models.F('part'), name='one_heartbeat_each')],
            },
        ),
    ]
