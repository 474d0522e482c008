# Storm with topicstorm installed: one image for Nimbus, the supervisors, the console and the metrics.
# From the repository's root: docker build -f docker/Dockerfile -t topicstorm .
FROM storm:2.8.3 AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential python3-dev python3-venv
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN python3 -m venv /opt/topicstorm \
    && /opt/topicstorm/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM storm:2.8.3
COPY --from=build /opt/topicstorm /opt/topicstorm
COPY docker/storm.yaml /conf/storm.yaml
# Storm's daemons and workers log to files, unless their settings are replaced.
COPY docker/log4j2.xml /conf/log4j2/cluster.xml
COPY docker/log4j2.xml /conf/log4j2/worker.xml
COPY docker/config.json /home/storm/config.json
RUN chown -R storm:storm /home/storm
ENV PATH=/opt/topicstorm/bin:$PATH HOME=/home/storm PYTHONUNBUFFERED=1
# Every topicstorm command reads the config.json of its working folder, and `export` writes there.
WORKDIR /home/storm
USER storm
CMD ["topicstorm", "--help"]
