# Storm with topicstorm installed: one image for Nimbus, the supervisors, the console and the metrics.
# From the repository's root: docker build -f docker/Dockerfile -t topicstorm .
FROM storm:2.8.3 AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends build-essential python3-dev python3-venv
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN python3 -m venv /opt/topicstorm && /opt/topicstorm/bin/pip install --no-cache-dir /source

FROM storm:2.8.3
COPY --from=build /opt/topicstorm /opt/topicstorm
COPY docker/storm.yaml /conf/storm.yaml
COPY docker/config.json /etc/topicstorm/config.json
ENV PATH=/opt/topicstorm/bin:$PATH
# Every topicstorm command reads the config.json of its working folder.
WORKDIR /etc/topicstorm
USER storm
CMD ["topicstorm", "--help"]
