FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/trialmon && /opt/trialmon/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/trialmon /opt/trialmon
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin trialmon \
    && install --directory --owner=trialmon --group=trialmon --mode=700 /data /backups
ENV PATH=/opt/trialmon/bin:$PATH TRIALMON_DATA=/data
USER 10001:10001
EXPOSE 8000
# Every part touches this file when its heartbeat has reached the database.
HEALTHCHECK --interval=20s --start-period=60s \
    CMD find "$TRIALMON_DATA/heartbeat" -mmin -1 | grep -q .
ENTRYPOINT ["trialmon"]
CMD ["web", "--host=0.0.0.0"]
